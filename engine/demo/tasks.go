package demo

import "encoding/json"

// verdict holds what the scene reads of the task tools' results.
type verdict struct {
	OK             bool
	Approved       bool
	ConfirmationID string
	Results        []struct{ SessionID string }
	Targets        []struct{ Title, LastReply string }
}

// coordinate confirms a plan, starts two tasks, waits for them and merges their replies.
func coordinate(t turn) message {
	if len(t.results) == 0 {
		return call("Two tasks need your leave.", "task_confirm", `{"plan":%s}`, "1. Look around the directory.\n2. Write a plan.")
	}
	last, latest := t.results[len(t.results)-1], verdict{}
	switch err := json.Unmarshal([]byte(last), &latest); {
	case err != nil || !latest.OK:
	case latest.Approved:
		return call("I'll start both.", "task_spawn_batch",
			`{"team":"demo","confirmationId":%s,"tasks":[{"title":"research｜Look around","prompt":"Look around"},{"title":"design｜Write a plan","prompt":"plan"}]}`,
			latest.ConfirmationID)
	case len(latest.Results) == 2:
		return call("Now I'll wait for them.", "task_wait", `{"sessionIds":[%s,%s]}`, latest.Results[0].SessionID, latest.Results[1].SessionID)
	case len(latest.Targets) > 0:
		merged := ""
		for _, task := range latest.Targets {
			merged += "\n\n" + task.Title + " said:" + excerpt(task.LastReply, 6)
		}
		return say("Here is what the tasks found.%s", merged)
	}
	return say("I'll go no further:%s", excerpt(last, 5))
}
