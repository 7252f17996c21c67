package files_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/files"
)

const crowd, crowdCalls = 6, 8

// atOnce has each session of a crowd make its calls in one directory, where each call has a file named by its id.
func (r *rig) atOnce(call func(s *engine.Session, number int, callID string)) (sessions []*engine.Session) {
	callID := func(number, i int) string { return fmt.Sprintf("call-%d-%d", number, i) }
	for n := range crowd * crowdCalls {
		r.write(callID(n/crowdCalls, n%crowdCalls), "first")
	}
	for range crowd {
		sessions = append(sessions, r.idleSession())
	}
	var running sync.WaitGroup
	for number, s := range sessions {
		running.Go(func() {
			for i := range crowdCalls {
				call(s, number, callID(number, i))
			}
		})
	}
	running.Wait()
	return sessions
}

func TestASharedScanPutsNoEditOnACommand(t *testing.T) {
	r := newRig(t, files.Config{})
	sessions := r.atOnce(func(s *engine.Session, number int, callID string) {
		if number%3 == 0 {
			r.edit(s, callID, callID, callID)
			return
		}
		r.around(s, "command-"+callID, engine.AnyFiles, func() engine.Result { return engine.Result{} })
	})
	for _, s := range sessions {
		if rows := r.byCall(s.ID); slices.ContainsFunc(rows, func(row string) bool { return strings.HasPrefix(row, "command") }) {
			t.Errorf("commands that did nothing have changes: %q", rows)
		}
	}
}

func TestASharedScanHasWhatACommandHasJustWritten(t *testing.T) {
	r := newRig(t, files.Config{})
	r.atOnce(func(s *engine.Session, _ int, callID string) {
		r.around(s, callID, engine.AnyFiles, func() engine.Result {
			r.write(callID, callID)
			return engine.Result{}
		})
		if !r.isStored(callID) {
			t.Errorf("what %s wrote is not recorded", callID)
		}
	})
}
