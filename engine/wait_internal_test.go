package engine

import (
	"testing"
	"time"

	"github.com/remotetask/remote-task/events/eventstest/expect"
)

// Another node may have gone on from an earlier commit, and have told the caller so.
func TestAWaitInAClusterIsAnsweredOnlyByACommitThatBeganAfterIt(t *testing.T) {
	began := time.Now()
	for name, c := range map[string]struct {
		cluster      cluster
		currentAfter time.Time
		answered     bool
	}{
		"alone":                  {singleNode{}, began.Add(-time.Second), true},
		"an earlier commit":      {new(node), began.Add(-time.Second), false},
		"another node's commit":  {new(node), time.Time{}, false},
		"a commit in the moment": {new(node), began, false},
		"a later commit":         {new(node), began.Add(time.Nanosecond), true},
	} {
		idle := &run{latest: new(Session), currentAfter: c.currentAfter}
		watch := runWatch{engine: &Engine{cluster: c.cluster, runs: map[string]*run{"s": idle}}, id: "s", began: began}
		expect.Equal(t, name, watch.look() != nil, c.answered)
	}
}
