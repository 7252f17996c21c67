package show

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb\n服务 👩\u200d💻":    "a\tb\n服务 👩\u200d💻",
		"\x1b[2J\r\x00\x7f":    `\x1b[2J\r\x00\x7f`,
		"\u009b\u202e\u2066it": `\u009b\u202e\u2066it`,
		"\x9b":                 "\ufffd",
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONIsSafeAndKeepsTheValue(t *testing.T) {
	const text = "<\x1b\x7f\u009b\u202e服\n"
	var out strings.Builder
	var back string
	if err := JSON(&out, text); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text || Safe(out.String()) != out.String() {
		t.Errorf("%q decodes to %q, %v", out.String(), back, err)
	}
}

func TestTableAlignsWideText(t *testing.T) {
	var out strings.Builder
	if err := Table(&out, []string{"name", "n"}, [][]string{{"服务器", "1"}, {"a\nb", ""}, {"", "e\u0301"}}); err != nil {
		t.Fatal(err)
	}
	if want := "name    n\n服务器  1\na\\nb\n        e\u0301\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", out.String(), want)
	}
}
