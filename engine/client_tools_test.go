package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/enginetest"
	"github.com/remotetask/remote-task/engine/model"
	"github.com/remotetask/remote-task/engine/model/modeltest"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest/expect"
	"github.com/remotetask/remote-task/events/session"
)

var stockTool = events.ClientTool{
	Name: "stock", Description: "Counts the zebras",
	Parameters: json.RawMessage(`{"type":"object","properties":{"sku":{"type":"string"}},"required":["sku"]}`),
}

func stockCall(sku string) modeltest.Call {
	return modeltest.Call{ID: sku, Name: "stock", Arguments: fmt.Sprintf(`{"sku":%q}`, sku)}
}

// askedForStock starts a session whose model makes calls, and returns what it waits for.
func askedForStock(r *enginetest.Rig, req engine.CreateRequest, calls ...modeltest.Call) (string, []*events.WaitOpened) {
	r.Model.Enqueue(modeltest.Reply{Calls: calls})
	req.Prompt, req.ClientTools = "count", []events.ClientTool{stockTool}
	id := r.CreateWith(req).SessionID
	return id, r.Wait(id).WaitingFor
}

func sendResult(t *testing.T, r *enginetest.Rig, wait *events.WaitOpened, body string) error {
	t.Helper()
	req := fromJSON[engine.AnswerRequest](t, body)
	req.ID = wait.ID
	_, err := r.Engine.Answer(t.Context(), wait.SessionID, req)
	return err
}

func resultsSent(r *enginetest.Rig) (results []string) {
	for _, m := range newestRequest(r).Messages {
		if m.Role == "tool" {
			results = append(results, m.Content)
		}
	}
	return results
}

func TestAStepsClientCallsWaitTogetherThroughACrash(t *testing.T) {
	r := rigOffering(t, enginetest.Config{}, toolSaying("look", "seen"))
	id, waits := askedForStock(r, engine.CreateRequest{Interactive: new(false)},
		stockCall("a"), modeltest.Call{ID: "l", Name: "look", Arguments: "{}"}, modeltest.Call{ID: "x", Name: "stock", Arguments: `{"sku":1}`}, stockCall("b"))
	expect.Equal(t, "tools", newestRequest(r).Tools, []string{"look", "stock"})
	expect.Equal(t, "waits", len(waits), 2)
	expect.Equal(t, "the second", []string{string(waits[1].Kind), waits[1].Tool, waits[1].Arguments}, []string{"tool", "stock", `{"sku":"b"}`})
	expect.Equal(t, "time to answer", waits[0].Deadline-r.AwaitEvent(id, "wait/opened", 1).At, time.Hour.Milliseconds())

	expect.NoError(t, sendResult(t, r, waits[1], `{"result": {"n": 12345678901234567890, "s": "<好>"}}`))
	r.Crash()
	expect.Equal(t, "after the crash", r.Wait(id).WaitingFor, waits[:1])
	expect.NoError(t, sendResult(t, r, waits[0], `{"result": "no such sku", "isError": true}`))
	expect.Equal(t, "phase", r.Wait(id).Phase, session.Idle)
	results := resultsSent(r)
	mentions(t, results[2], "got number, want string")
	expect.Equal(t, "results", results, []string{"no such sku", "seen", results[2], `{"n":12345678901234567890,"s":"<好>"}`})
	expect.Equal(t, "isError", enginetest.Logged[*events.ToolResult](r, id)[1].IsError, true)
	checkPrefixes(t, r.Model.Requests())
}

func TestAnswersToAClientCall(t *testing.T) {
	r := enginetest.New(t, enginetest.Config{})
	id, waits := askedForStock(r, engine.CreateRequest{}, stockCall("a"), stockCall("b"), stockCall("c"), stockCall("d"))
	for _, body := range []string{`{}`, `{"approve": true}`, `{"isError": true}`, `{"result": "x", "feedback": "y"}`} {
		expect.Equal(t, body, code(sendResult(t, r, waits[0], body)), "bad-request")
	}
	long := "head" + strings.Repeat("\nline", 100_000) + "tail"
	for i, result := range []string{`""`, `null`, fmt.Sprintf("%q", long), `"key rtk_` + strings.Repeat("A", 26) + `"`} {
		expect.NoError(t, sendResult(t, r, waits[i], `{"result": `+result+`}`))
	}
	seq := r.Wait(id).Seq
	results := resultsSent(r)
	expect.Equal(t, "results", []string{results[0], results[1], results[3]}, []string{"", "null", "key [redacted]"})
	expect.Equal(t, "the long one is cut", len(results[2]) < 60_000, true)
	var whole strings.Builder
	expect.NoError(t, r.Engine.WriteResult(t.Context(), id, r.AwaitEvent(id, "tool/result", 3).Seq, &whole))
	expect.Equal(t, "and kept whole", whole.String() == long, true)

	r.Restart()
	expect.NoError(t, sendResult(t, r, waits[0], `{"result": ""}`))
	mentions(t, fmt.Sprint(sendResult(t, r, waits[0], `{"result": "other"}`)), "another answer")
	for _, unknown := range []string{"none", "%", "\x00"} {
		_, err := r.Engine.Answer(t.Context(), id, engine.AnswerRequest{ID: unknown, Result: []byte(`""`)})
		expect.Equal(t, "an unknown request", code(err), "request-closed")
	}
	expect.Equal(t, "as an error", code(sendResult(t, r, waits[0], `{"result": "", "isError": true}`)), "request-closed")
	expect.Equal(t, "seq", r.Status(id).Seq, seq)
}

func TestClientCallsEndAtTheirDeadline(t *testing.T) {
	r := enginetest.New(t, enginetest.Config{})
	id, waits := askedForStock(r, engine.CreateRequest{ClientToolTimeoutSeconds: 600}, stockCall("a"), stockCall("b"), stockCall("c"))
	expect.NoError(t, sendResult(t, r, waits[1], `{"result": "2"}`))
	r.Advance(10 * time.Minute)
	r.Restart()
	r.AwaitEvent(id, "turn/end", 1)
	results := resultsSent(r)
	mentions(t, results[0], "no result within 10m0s")
	expect.Equal(t, "results", results, []string{results[0], "2", results[0]})
	mentions(t, fmt.Sprint(sendResult(t, r, waits[2], `{"result": "late"}`)), "deadline has passed")
}

func TestAPauseWithdrawsClientCallsAndAForkInheritsNone(t *testing.T) {
	r := enginetest.New(t, enginetest.Config{})
	id, waits := askedForStock(r, engine.CreateRequest{Instructions: "Be terse."}, stockCall("a"), stockCall("b"))
	fork := r.Wait(forkOf(t, r, id, engine.ForkRequest{Prompt: new("again")}))
	expect.Equal(t, "the fork's waits", len(fork.WaitingFor), 0)
	expect.Equal(t, "the fork's tools", fork.ClientTools, []string{"stock"})
	checkPrefixes(t, r.Model.Requests())

	status, err := r.Engine.Pause(t.Context(), id)
	expect.NoError(t, err)
	expect.Equal(t, "waits", len(status.WaitingFor), 0)
	for i, wait := range waits {
		mentions(t, fmt.Sprint(sendResult(t, r, wait, `{"result": "late"}`)), "withdrew")
		expect.Equal(t, "outcome", enginetest.Logged[*events.ToolResult](r, id)[i].Outcome, events.Aborted)
	}
}

func TestAClientToolCanNeedApproval(t *testing.T) {
	r := enginetest.New(t, enginetest.Config{})
	id, waits := askedForStock(r, engine.CreateRequest{RequireApproval: []string{"stock"}}, stockCall("a"), stockCall("b"))
	expect.Equal(t, "a result for an approval", code(sendResult(t, r, waits[0], `{"result": "1", "approve": true}`)), "bad-request")
	expect.NoError(t, sendResult(t, r, waits[0], `{"approve": true}`))
	waits = r.Wait(id).WaitingFor
	expect.Equal(t, "only the approved call", fmt.Sprint(len(waits), waits[0].Kind, waits[0].CallID), fmt.Sprint(1, events.ToolWait, "a"))
}

func TestAPromptReplacesInstructionsAndClientTools(t *testing.T) {
	r := rigOffering(t, enginetest.Config{}, toolSaying("look", "seen"))
	id, waits := askedForStock(r, engine.CreateRequest{Instructions: "Be terse."}, stockCall("a"))
	mentions(t, newestRequest(r).Messages[0].Content, "\nBe terse.")
	r.PromptWith(id, engine.PromptRequest{Prompt: "same", Mode: events.Steer, Instructions: new("\ufeffBe terse.\n"), ClientTools: &[]events.ClientTool{stockTool}})
	expect.Equal(t, "changes", len(enginetest.Logged[*events.SessionConfigured](r, id)), 0)

	r.PromptWith(id, engine.PromptRequest{Prompt: "other", Mode: events.Steer, Instructions: new(""), ClientTools: &[]events.ClientTool{{Name: "clock"}}})
	expect.NoError(t, sendResult(t, r, waits[0], `{"result": "1"}`))
	r.Wait(id)
	expect.Equal(t, "the removed tool's result", resultsSent(r), []string{"1"})
	expect.Equal(t, "tools", newestRequest(r).Tools, []string{"look", "clock"})
	expect.Equal(t, "instructions", strings.Contains(newestRequest(r).Messages[0].Content, "Be terse."), false)
}

func TestBadInstructionsAndClientToolsAreRefused(t *testing.T) {
	essential := toolSaying("look", "seen")
	essential.Essential = true
	r := rigOffering(t, enginetest.Config{}, essential)
	for _, c := range []struct{ members, problem string }{
		{`"clientTools": [{"name": "a b"}]`, "1 to 64 letters"},
		{`"clientTools": [{}]`, "1 to 64 letters"},
		{`"clientTools": [{"name": "a"}, {"name": "a"}]`, "two tools named"},
		{`"clientTools": [{"name": "look"}], "instructions": "x"`, `own tool "look"`},
		{`"clientTools": [{"name": "a", "parameters": {"required": 1}}]`, "not a usable JSON Schema"},
		{`"clientTools": [{"name": "a", "parameters": {"$ref": "#"}}]`, "not a usable JSON Schema"},
		{`"clientTools": [{"name": "a", "parameters": {"$ref": "other.json"}}]`, "not a usable JSON Schema"},
		{`"clientTools": [{"name": "a", "parameters": {"type": "string"}}]`, "must describe an object"},
		{`"clientTools": [{"name": "a", "parameters": "{}"}]`, "must describe an object"},
		{`"clientTools": [{"name": "a", "parameters": true}]`, "must describe an object"},
		{`"clientTools": [` + strings.Repeat(`{},`, 128) + `{}]`, "may have 128"},
		{`"clientTools": [{"name": "a", "description": "` + strings.Repeat("x", 256<<10) + `"}]`, "may have 262144"},
		{`"instructions": "x` + strings.Repeat("x", 256<<10) + `"`, "may have 262144"},
		{`"clientToolTimeoutSeconds": -1`, "from 1 to"},
		{`"clientToolTimeoutSeconds": 2592001`, "from 1 to"},
	} {
		_, err := r.Engine.Create(t.Context(), fromJSON[engine.CreateRequest](t, `{"prompt": "x", `+c.members+`}`))
		expect.Equal(t, c.problem, code(err), "bad-request")
		mentions(t, err.Error(), c.problem)
	}
	expect.Equal(t, "contents", count(t, r, `SELECT count(*) FROM contents`), 0)
}

func TestAClientToolReplacesTheServersForGood(t *testing.T) {
	r := rigOffering(t, enginetest.Config{}, toolSaying("stock", "the server's"), toolSaying("look", "seen"), toolSaying("time", "noon"))
	id, waits := askedForStock(r, engine.CreateRequest{}, stockCall("a"))
	expect.Equal(t, "on create", newestRequest(r).Tools, []string{"look", "time", "stock"})
	expect.NoError(t, sendResult(t, r, waits[0], `{"result": "the client's"}`))
	r.Wait(id)

	r.Model.Enqueue(modeltest.Reply{Calls: []modeltest.Call{stockCall("b"), {ID: "l", Name: "look", Arguments: "{}"}}})
	r.PromptWith(id, engine.PromptRequest{Prompt: "again", ClientTools: &[]events.ClientTool{{Name: "look"}}})
	waits = r.Wait(id).WaitingFor
	expect.Equal(t, "on a prompt", newestRequest(r).Tools, []string{"time", "look"})
	expect.NoError(t, sendResult(t, r, waits[0], `{"result": "looked"}`))
	r.Wait(id)
	expect.Equal(t, "results", resultsSent(r), []string{"the client's", `There is no tool "stock". The tools are: [time, look].`, "looked"})
}

func TestACommandTakesTheInstructionsAndToolsSentWithIt(t *testing.T) {
	command := func(*engine.Tx, *engine.Session, []string) (string, error) { return "pong", nil }
	r := enginetest.New(t, enginetest.Config{Features: func(*enginetest.Rig) []engine.Feature { return []engine.Feature{{Command: command}} }})
	id := r.Wait(r.CreateWith(engine.CreateRequest{Prompt: "x"}).SessionID).SessionID
	r.PromptWith(id, engine.PromptRequest{Prompt: "/ping", Instructions: new("Be terse."), ClientTools: &[]events.ClientTool{stockTool}})
	r.PromptWith(id, engine.PromptRequest{Prompt: "y"})
	r.Wait(id)
	expect.Equal(t, "tools", newestRequest(r).Tools, []string{"stock"})
	mentions(t, newestRequest(r).Messages[0].Content, "Be terse.")
}

func TestClientToolsWorkInEveryProtocol(t *testing.T) {
	models := []model.Spec{{ID: "responses", API: "responses"}, {ID: "messages", API: "messages"}}
	r := rigOffering(t, enginetest.Config{Models: models}, toolSaying("look", "seen"))
	for _, spec := range models {
		id, waits := askedForStock(r, engine.CreateRequest{Model: &events.Model{Model: spec.ID}, Instructions: "Be terse."}, stockCall("a"), stockCall("b"))
		expect.NoError(t, sendResult(t, r, waits[1], `{"result": "2"}`))
		expect.NoError(t, sendResult(t, r, waits[0], `{"result": "1"}`))
		expect.Equal(t, spec.ID, r.Wait(id).Phase, session.Idle)
		expect.Equal(t, "tools", newestRequest(r).Tools, []string{"look", "stock"})
		expect.Equal(t, "results", resultsSent(r), []string{"1", "2"})
		mentions(t, string(newestRequest(r).Body), "Be terse.")
	}
}

func TestInstructionsAndClientToolsAreStoredOnceAndErased(t *testing.T) {
	r := enginetest.New(t, enginetest.Config{})
	req := engine.CreateRequest{Instructions: "Speak of zebras."}
	first, _ := askedForStock(r, req, stockCall("a"))
	second, _ := askedForStock(r, req, stockCall("a"))
	expect.Equal(t, "copies in events", count(t, r, `SELECT count(*) FROM events WHERE data LIKE '%zebras%'`), 0)
	expect.Equal(t, "copies in blobs", count(t, r, `SELECT count(*) FROM blobs WHERE content LIKE '%zebras%'`), 0)
	for i, id := range []string{first, second} {
		expect.Equal(t, fmt.Sprint("contents after erasing ", i), count(t, r, `SELECT count(*) FROM contents`), 2)
		expect.NoError(t, r.Engine.Stop(t.Context(), id))
		_, err := r.Engine.Erase(t.Context(), id, engine.EraseRequest{})
		expect.NoError(t, err)
	}
	expect.Equal(t, "contents", count(t, r, `SELECT count(*) FROM contents`), 0)
	files, err := filepath.Glob(filepath.Join(r.DataDir, "*.db*"))
	expect.NoError(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		expect.NoError(t, err)
		expect.Equal(t, file+" holds the text", bytes.Contains(content, []byte("zebras")), false)
	}
}

func TestADamagedEventKeepsItsInstructionsAndClientTools(t *testing.T) {
	r := enginetest.New(t, enginetest.Config{})
	tool := events.ClientTool{Name: "stock", Parameters: []byte(`{"properties":{"skus":{"type":"array"}}}`)}
	id := r.Wait(r.CreateWith(engine.CreateRequest{Prompt: "x", Instructions: "Be terse.", ClientTools: []events.ClientTool{tool}}).SessionID).SessionID
	r.Doctor(id, 1, `UPDATE events SET data = data || 'x'`)
	expect.NoError(t, r.Store.Rebuild(t.Context(), nil))
	expect.Equal(t, "contents that it names", count(t, r, `SELECT count(*) FROM contents JOIN content_refs USING (hash)`), 3)
}
