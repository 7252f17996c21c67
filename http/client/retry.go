package client

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"syscall"
	"time"
)

const (
	firstDelay = 50 * time.Millisecond
	maxDelay   = 2 * time.Second
)

// mayRepeat reports whether err may pass, and sending r again can't have its effect twice.
func (r request) mayRepeat(err error) bool {
	if errors.Is(err, syscall.ECONNREFUSED) || Code(err) == "too-many-connections" {
		return true
	}
	return (r.harmless || r.key != "") && transient(err)
}

func transient(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		fromProxy := refusal.Code == "" && refusal.Status >= http.StatusBadGateway && refusal.Status <= http.StatusGatewayTimeout
		return fromProxy || refusal.Code == "shutting-down" || refusal.Code == "too-many-connections"
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// outage paces the attempts that follow a failure.
type outage struct {
	*Options
	began time.Time
	delay time.Duration
}

// wait returns nil when the next attempt is due, or else why there is none.
func (o *outage) wait(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if o.began.IsZero() {
		if o.began, o.delay = time.Now(), firstDelay; o.OnRetry != nil && o.RetryFor > 0 {
			o.OnRetry(cause)
		}
	}
	left := o.RetryFor - time.Since(o.began)
	if left <= 0 {
		return cause
	}
	// The jitter keeps the clients of a restarted server from all returning at once.
	pause := min(o.delay/2+rand.N(o.delay/2), left)
	o.delay = min(2*o.delay, maxDelay)
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
