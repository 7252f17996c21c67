package notefile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var noon = time.Date(2025, 3, 4, 12, 5, 0, 0, time.UTC)

func read(saved string) (File, error) {
	text, err := Text(saved)
	if err != nil {
		return File{}, err
	}
	return Parse(text)
}

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	const dated, undated = `03-04 12:05 "a"`, `01-01 00:00 "b"`
	for saved, want := range map[string]string{
		"- 2025-03-04 12:05 · a\n- b\n":                                dated + undated,
		"\ufeff# Notes\r\n\r\n- 2025-03-04 12:05 · a \r\n\r\n\r\n- b":  dated + undated,
		"Notes\r=====\r* 2025-3-4T12:05:09Z - a\r---\r1. b\r":          dated + undated,
		"  - 2025-03-04\u00a012:05\u00a0·\u00a0a\n  - b\n":             dated + undated,
		"2025-03-04 12:05·a\n<!--\n- gone\n--> b\n-\n":                 dated + undated,
		"- b\n    - 2025-03-04 12:05 · a\n":                            undated + dated,
		"\xff\xfe-\x00 \x00b\x00":                                      undated,
		"- b\r\n\ufeff# More\r\n\ufeff- 2025-03-04 12:05 · a":          undated + dated,
		"- 2025-03-04 · a\n":                                           `03-04 00:00 "a"`,
		"- 2025-03-04 is the deadline\n":                               `01-01 00:00 "2025-03-04 is the deadline"`,
		"- steps\n  - one\n\n\ttwo\n":                                  `01-01 00:00 "steps\n- one\n\ntwo"`,
		`- \\host\share, a\.b, &#65; and <b>[x]` + "\n#hashtag counts": `01-01 00:00 "\\\\host\\share, a\\.b, &#65; and <b>[x]"01-01 00:00 "#hashtag counts"`,
	} {
		file, err := read(saved)
		var got strings.Builder
		for _, note := range file.Notes {
			fmt.Fprintf(&got, "%s %q", note.At.Format("01-02 15:04"), note.Text)
		}
		if err != nil || got.String() != want {
			t.Errorf("%q gave %s, %v; want %s", saved, &got, err, want)
		}
	}
}

func TestParseNamesThePlaceOfAFault(t *testing.T) {
	for saved, want := range map[string]string{
		"- a\n- 2025-02-30 12:05 · b":             `line 2, column 3: "2025-02-30 12:05" is not a date`,
		"- a\r\n- caf\xe9":                        "line 2, column 6: this is not UTF-8",
		"-\x00 \x00":                              "line 1, column 2: this is not UTF-8",
		"- a\n\n```\n- 2025-03-04 12:05 · b\n```": "line 3, column 1: the code fence is not closed",
		"```\na":             "line 1, column 1: the code fence is not closed",
		"- a\n\n<!-- b\n- c": "line 3, column 1: the comment has no closing",
	} {
		if _, err := read(saved); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", saved, err, want)
		}
	}
}

func TestAFenceIsPartOfTheNoteAboveIt(t *testing.T) {
	const code = "```sh\n# comment\n\n- x \\[y] &#38;\n<!-- z\n  deeper\n```"
	nested := "  " + strings.ReplaceAll(code, "\n", "\n  ")
	for saved, want := range map[string][]string{
		"- a\n" + code + "\n- b":              {"a\n" + code, "b"},
		"- a\n" + nested + "\n  more\nb":      {"a\n" + code + "\nmore", "b"},
		"a\r\n\r\n" + code + "\n" + code:      {"a\n\n" + code + "\n" + code},
		"# Title\n" + code + "\nb":            {code, "b"},
		"- " + nested[2:] + "\n- b":           {code, "b"},
		"- 2025-03-04 12:05 · " + nested[2:]:  {code},
		"- a\n~~~~\n~~~\n```\n===\n~~~~\n# h": {"a\n~~~~\n~~~\n```\n===\n~~~~"},
		"- a\n```b``` c":                      {"a", "```b``` c"},
		"- 2025-03-04 12:05 · ```\n  \\# c\n  \\```\n- 2025-03-04 12:05 · a\n  \\```": {"```\n# c\n```", "a\n```"},
	} {
		file, err := read(saved)
		var got []string
		for _, note := range file.Notes {
			got = append(got, note.Text)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %q, %v; want %q", saved, got, err, want)
		}
	}
}

func TestAFileReadInAnotherEncodingIsRefused(t *testing.T) {
	whole := Render("Memory", []Note{{At: noon, Text: "a"}, {At: noon, Text: "b"}}, Revision{Seq: 2, Hash: "ab", Notes: 2})
	// Windows-1252 once and twice, 1251, 437, Mac Roman, GBK, Shift JIS, Big5, Korean, Thai, and lossy saves.
	for _, mark := range []string{"Â·", "Ã‚Â·", "В·", "┬╖", "¬∑", "路", "ﾂｷ", "繚", "쨌", "ยท", "?", "??", "\ufffd"} {
		garbled := strings.ReplaceAll(whole, "·", mark)
		for _, saved := range []string{garbled, garbled + "- 2025-03-04 12:05 · typed\n", garbled[:strings.LastIndex(garbled, "<!--")]} {
			if _, err := read(saved); err == nil || !strings.HasPrefix(err.Error(), "line 5,") || !strings.HasSuffix(err.Error(), GarbledAdvice) {
				t.Errorf("%q gave %v", saved, err)
			}
		}
	}
	for _, typed := range []string{whole + "- 2025-03-04 12:05 开会\n", whole + "- 2025-03-04 12:05 lunch?\n", "- 2025-03-04 12:05 a\n- 2025-03-04 12:06 a\n"} {
		if _, err := read(typed); err != nil {
			t.Errorf("%q gave %v", typed, err)
		}
	}
}

func TestRenderKeepsTextFromBecomingMarkup(t *testing.T) {
	got := Render("a\n<b>", []Note{{At: noon, Text: "![x](y) <img>\n# h\n\n- i\x1b"}}, Revision{Seq: 7, Hash: "ab", Notes: 1})
	const want = "\n- 2025-03-04 12:05 · !\\[x](y) \\<img>\n  \\# h\n\n  \\- i&#27;\n\n<!-- revision 7, hash ab, notes 1 -->\n"
	if !strings.HasPrefix(got, "# a \\<b>\n") || !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s", got)
	}
}

// FuzzRoundTrip uses its input as an entry's text, and as a whole file.
func FuzzRoundTrip(f *testing.F) {
	for _, seed := range []string{
		"plain", "a\n- 2025-03-04 12:05 · b\n\n# c\n```\n\tcode  \n```", "a\n<!-- revision 1, hash ab, notes 0 -->", "2025-13-01 · a",
		`\\<a \[b\ &#13; &#38;#`, "a\r\nb\x00\u0085c", "a\n\\- b\n \n1. c\n===", "修改api服务", "a\n• b\n\u00a0- c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		texts := []string{strings.TrimSpace(input)}
		if texts[0] == "" || !utf8.ValidString(input) {
			texts = nil
		}
		parsed, _ := read(input)
		for _, note := range parsed.Notes {
			texts = append(texts, note.Text)
		}
		var notes []Note
		for _, text := range texts {
			notes = append(notes, Note{At: noon, Text: text})
		}
		revision := Revision{Seq: 9, Hash: "0a1b2c3d", Notes: len(notes)}
		file, err := read(Render(input, notes, revision))
		if err != nil || file.Revision == nil || *file.Revision != revision || len(file.Notes) != len(notes) {
			t.Fatalf("%q came back as %+v, %v", texts, file, err)
		}
		for i, note := range file.Notes {
			if note.Text != texts[i] || !note.At.Equal(noon) {
				t.Errorf("%q came back as %+v", texts[i], note)
			}
		}
	})
}
