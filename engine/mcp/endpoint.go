package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// endpoint is the HTTP client of one connection.
type endpoint struct {
	server Server
	base   *http.Transport
	slash  slashTransport
	open   context.Context
	cancel context.CancelFunc
}

func newEndpoint(server Server) *endpoint {
	e := &endpoint{server: server, base: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute,
	}}
	e.slash.base = e.base
	e.open, e.cancel = context.WithCancel(context.Background())
	return e
}

func (e *endpoint) transport() sdk.Transport {
	return &sdk.StreamableClientTransport{Endpoint: e.server.URL, MaxRetries: 2, HTTPClient: &http.Client{Transport: e}}
}

func (e *endpoint) cut() {
	e.cancel()
	e.base.CloseIdleConnections()
}

func (*endpoint) exitReport() string { return "" }

// RoundTrip adds the headers, lets cut end the request, and bounds an answer that the SDK would read whole.
func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	detach := context.AfterFunc(e.open, cancel)
	release := func() { detach(); cancel() }
	request = request.Clone(ctx)
	for name, value := range e.server.Headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	response, err := receiptOf(ctx).roundTrip(&e.slash, request)
	if err != nil {
		release()
		return nil, err
	}
	// Following a redirect would hand the headers to whoever it names.
	if response.StatusCode/100 == 3 {
		defer release()
		_ = response.Body.Close()
		return nil, fmt.Errorf("answered %d; redirects are not followed, so correct the url", response.StatusCode)
	}
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, sdk.DefaultMaxEventSize)
	}
	response.Body = releasingBody{response.Body, release}
	return response, nil
}

// slashTransport adds a slash to the path once the server has asked for that, as Python's SDK 1.9.2 does at /mcp.
// It takes nothing else from the redirect, so the headers go to no other host.
type slashTransport struct {
	base   http.RoundTripper
	wanted atomic.Bool
}

func (t *slashTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.wanted.Load() {
		return t.base.RoundTrip(withSlash(request))
	}
	response, err := t.base.RoundTrip(request)
	if err != nil || !asksForSlash(request, response) {
		return response, err
	}
	_ = response.Body.Close()
	t.wanted.Store(true)
	again := withSlash(request)
	if request.GetBody != nil {
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.base.RoundTrip(again)
}

func asksForSlash(request *http.Request, response *http.Response) bool {
	if response.StatusCode != http.StatusTemporaryRedirect && response.StatusCode != http.StatusPermanentRedirect {
		return false
	}
	location, err := response.Location()
	return err == nil && location.Path == request.URL.Path+"/"
}

func withSlash(request *http.Request) *http.Request {
	request = request.Clone(request.Context())
	request.URL.Path += "/"
	if request.URL.RawPath != "" {
		request.URL.RawPath += "/"
	}
	return request
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
