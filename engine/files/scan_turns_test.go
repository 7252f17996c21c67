package files_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/files"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest/expect"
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

func TestAScanIsNotUsedAfterAnotherNodesLaterCheckpoint(t *testing.T) {
	r := newRig(t, files.Config{})
	r.write("gone", "x")
	s := r.idleSession()
	// The other node's commit comes after this one's scan, and before its commit.
	otherNode := func(tx *engine.Tx) error {
		for !r.isStored("the command's") && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		tx.Emit(s.ID, &events.FilesRecorded{Changes: []events.FileChange{{Path: "gone"}}})
		return os.Remove(r.Cwd + "/gone")
	}
	committed := make(chan error, 1)
	r.around(s, "command", engine.AnyFiles, func() engine.Result {
		r.write("made", "the command's")
		locked := make(chan struct{})
		go func() {
			committed <- r.Engine.Update(t.Context(), s.ID, func(tx *engine.Tx) error {
				close(locked)
				if _, err := tx.Session(s.ID); err != nil {
					return err
				}
				return otherNode(tx)
			})
		}()
		<-locked
		return engine.Result{}
	})
	expect.NoError(t, <-committed)
	expect.Equal(t, "rows", r.byCall(s.ID), []string{"command made"})
}
