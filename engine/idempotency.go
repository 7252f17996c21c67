package engine

import (
	"context"
	"encoding/json"

	"github.com/remotetask/remote-task/events"
)

type idempotencyKey struct{}

// WithIdempotencyKey marks the command that ctx is passed to as one request, however often it is repeated.
// Keys of different routes are different keys.
func WithIdempotencyKey(ctx context.Context, route, key string, body []byte) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, events.RequestKeyed{Key: events.Digest([]byte(route + "\n" + key)), Body: events.Digest(body)})
}

// Once is Update for a command that creates something in stream. If ctx has an idempotency key, the answer is
// logged with the effects, and a repeat gets that answer and has no effect.
func Once[Answer any](ctx context.Context, e *Engine, stream string, decide func(*Tx) (Answer, error)) (answer Answer, err error) {
	keyed, hasKey := ctx.Value(idempotencyKey{}).(events.RequestKeyed)
	if hasKey {
		defer e.locks.acquire(keyed.Key)()
		first, err := e.store.Keyed(keyed.Key)
		switch {
		case err != nil:
			return answer, err
		case first != nil && first.Body != keyed.Body:
			return answer, Refuse(Conflict, "idempotency-conflict", "this Idempotency-Key was used with another body")
		case first != nil:
			err = json.Unmarshal(first.Answer, &answer)
			return answer, err
		}
	}
	err = e.Update(ctx, stream, func(tx *Tx) (err error) {
		if answer, err = decide(tx); err != nil || !hasKey {
			return err
		}
		if keyed.Answer, err = events.Marshal(answer); err == nil {
			tx.Emit(stream, &keyed)
		}
		return err
	})
	return answer, err
}
