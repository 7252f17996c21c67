package demo

import (
	"slices"
	"strings"
)

// forkMarker opens the result of a call that a future session ran.
const forkMarker = "[future-session] "

// concluded reports whether a fork has just played the scene.
func (t turn) concluded() bool {
	return len(t.results) > 0 && strings.HasPrefix(t.results[len(t.results)-1], forkMarker)
}

func relay(t turn) message {
	id, conclusion, _ := strings.Cut(strings.TrimPrefix(t.results[len(t.results)-1], forkMarker), "\n")
	return say("Future session %s did the work, and all that I saw of it is this:\n\n%s", id, conclusion)
}

// returnFromFork turns a scene's last words into the summary, if it is a fork that says them. In future mode
// only a fork gets a plain result from a tool that is delegated.
func returnFromFork(t turn, reply message) message {
	if len(reply.Calls) > 0 || len(t.results) == 0 || t.concluded() || !t.offers("future_return") {
		return reply
	}
	for _, m := range slices.Backward(t.history) {
		if len(m.Calls) == 0 {
			continue
		}
		if slices.Contains([]string{"glob", "read", "bash"}, m.Calls[0].Function.Name) {
			return call("That is enough for the parent.", "future_return", `{"summary":%s}`, reply.Content)
		}
		break
	}
	return reply
}
