package memory

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/remotetask/remote-task/events/eventstest/expect"
)

// replies pairs what a distiller says with its entries, or with why it can't be read.
var replies = [][2]string{
	{`[{"kind":"todo","content":"a","tags":["x"]}]`, "todo a [x]"},
	{`{"entries":[{"kind":"fact","content":"a"}],"summary":"s"}`, "fact a []; s"},
	{"Sure [1], here {it} is:\r\n```json\r\n[{\"kind\":\"fact\",\"content\":\"a]\"}]\r\n```\r\nDone [].", "fact a] []"},
	{"\ufeff" + `[{"Kind":" Decision ","Content":" 用中文 ","tags":"x"}]`, "decision 用中文 [x]"},
	{`[{"kind":"rumour","content":"a"},{"content":" "},7,{"content":5},{"content":"b","tags":null}]`, "fact a []; fact b []"},
	{`<think>maybe [{"content":"no"}]</think>[{"content":"yes"}]`, "fact yes []"},
	{`[{"content":"strip </think> tags"}]`, "fact strip </think> tags []"},
	{`Not [], but [{"content":"a"}]`, "fact a []"},
	{`[]`, ""},
	{"Nothing new:\n```\n[]\n```", ""},
	{`{"entries":[],"summary":"s"}`, "s"},
	{`{"retire":[12345678,"abcdef12"]}`, "retire [12345678 abcdef12]"},
	{`[{"content":"a","tags":[1,{}],"supersedes":true},{"content":"b"}]`, "fact a [1]; fact b []"},
	{`In the form {"entries": ...}: {"entries":[{"content":"a"}]}`, "fact a []"},
	{`maybe [{"content":"no"}]</think>[{"content":"yes"}]`, "fact yes []"},
	{`{"summary":"on <think> and </think>","entries":[]}`, "on <think> and </think>"},
	{`Sorry, I can't help with that.`, errNoEntries.Error()},
	{``, errNoEntries.Error()},
	{`To do: - [ ] write tests`, errNoEntries.Error()},
	{`[{"role":"assistant","content":"Sorry, I can't help"}]`, errNoEntries.Error()},
	{`[{"kind":"fact","role":"user","content":"a"}]`, "fact a []"},
	{`["a","b"]`, errNoEntries.Error()},
	{`{"entries":[{"kind":"...","content":"..."}],"retire":["..."]}`, errNoEntries.Error()},
	{`[{"content":"a","tags":[]},{"content":"cut sh`, errBrokenJSON.Error()},
	{`[{"content":"use [] for`, errBrokenJSON.Error()},
	{"```json\n" + `{"entries":[{"content":"a"}],"retire":["ab` + "\n```", errBrokenJSON.Error()},
	{`<think>maybe [{"content":"no"}]`, errThinking.Error()},
	{`Well. <Thinking>[]`, errThinking.Error()},
	{`Message [#3] says so. <think>maybe [{"content":"no"}]`, errThinking.Error()},
	{`[THINK]maybe [{"content":"no"}]`, errThinking.Error()},
	{`[THINK]maybe [{"content":"no"}][/THINK][{"content":"yes"}]`, "fact yes []"},
	{`{"entries":[{"kind":"fact","content":"…"}]}`, errNoEntries.Error()},
	{`<think>a</think><think>[{"content":"no"}]`, errThinking.Error()},
}

func TestReplies(t *testing.T) {
	for _, c := range replies {
		parsed, err := parseReply(c[0])
		var got []string
		for _, p := range parsed.Entries {
			got = append(got, fmt.Sprintf("%s %s %v", p.Kind, p.Content, p.Tags))
		}
		if len(parsed.Retire) > 0 {
			got = append(got, fmt.Sprint("retire ", parsed.Retire))
		}
		if parsed.Summary != "" {
			got = append(got, parsed.Summary)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		expect.Equal(t, c[0], strings.Join(got, "; "), c[1])
	}
}

func TestNoStartOfAnAnswerIsRead(t *testing.T) {
	const answer = `{"entries": [{"content": "a [] b", "tags": [], "messages": [4]}, {"content": "c"}], "retire": [], "summary": "s"}`
	for end := range len(answer) {
		if parsed, err := parseReply(answer[:end]); err == nil {
			t.Errorf("%s gave %+v", answer[:end], parsed)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, c := range replies {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, reply string) {
		parsed, _ := parseReply(reply)
		for _, p := range parsed.Entries {
			if !slices.Contains(kinds, p.Kind) || strings.TrimSpace(p.Content) == "" || utf8.RuneCountInString(p.Content) > maxContent {
				t.Errorf("a bad entry: %+v", p)
			}
		}
		// Any text survives as an entry's content.
		if content := strings.TrimSpace(reply); !isPlaceholder(content) && utf8.ValidString(content) && len(content) <= maxContent {
			quoted, _ := json.Marshal(content)
			parsed, _ := parseReply("```json\n[{\"content\":" + string(quoted) + "}]\n```")
			if got := parsed.Entries; len(got) != 1 || got[0].Content != content {
				t.Errorf("got %+v, want %q", got, content)
			}
		}
	})
}
