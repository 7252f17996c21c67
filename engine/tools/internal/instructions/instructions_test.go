package instructions

import (
	"strings"
	"testing"

	"github.com/remotetask/remote-task/events/eventstest/expect"
)

var mentions = map[string][]string{
	"@a.md":                                   {"a.md"},
	"See @rules/a.md, and (@../b.md).":        {"rules/a.md", "../b.md"},
	"- **@a.md**\n见：@规则.md。":                  {"a.md", "规则.md"},
	`@my\ rules.md`:                           {"my rules.md"},
	"Mail me@example.com, or `run @a.md`":     nil,
	"```\n@a.md\n```\n@b.md":                  {"b.md"},
	"```make``` builds, ``@a.md`` not\n@b.md": {"b.md"},
	"````md\n```\n@a.md\n````\n@b.md":         {"b.md"},
	"~~~\n```\n@a.md\n~~~\n@b.md":             {"b.md"},
	"1. ```sh\n   @a.md\n   ```\n@b.md":       {"b.md"},
	"见 @a.md、@b.md（@c.md）":                    {"a.md", "b.md", "c.md"},
}

func TestIncludes(t *testing.T) {
	for text, want := range mentions {
		expect.Equal(t, text, includes(text), want)
	}
}

func FuzzIncludes(f *testing.F) {
	for text := range mentions {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		names := includes(text)
		expect.Equal(t, "there are more names than @s", len(names) > strings.Count(text, "@"), false)
		for _, name := range names {
			expect.Equal(t, "a name is blank or spans lines", name == "" || strings.Contains(name, "\n"), false)
		}
	})
}
