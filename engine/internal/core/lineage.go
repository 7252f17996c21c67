package core

import (
	"context"
	"iter"
	"slices"

	"github.com/remotetask/remote-task/events"
)

// Events yields what Fold applies to a fresh state: a session's events up to through, inherited ones first.
func Events(ctx context.Context, log Log, id string, through int64) iter.Seq2[*events.Event, error] {
	return func(yield func(*events.Event, error) bool) {
		points, err := forkPoints(log, id)
		if err != nil {
			yield(nil, err)
			return
		}
		slices.Reverse(points)
		for _, point := range append(points, &events.ForkPoint{SessionID: id, Seq: through}) {
			for e, err := range log.Stream(ctx, point.SessionID, 0, min(through, point.Seq)) {
				if !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}
