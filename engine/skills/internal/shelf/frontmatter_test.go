package shelf

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const clean = "---\nname: Review\ndescription: Use when: reviewing\n---\n\n    code\n---\nEnd.\n"

func TestSavedFormsReadLikeTheCleanFile(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want := Skill{Name: "Review", Description: "Use when: reviewing", Body: "    code\n---\nEnd."}
	for form, text := range map[string]string{
		"clean":         clean,
		"BOM":           "\ufeff" + clean,
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":        utf16,
		"blank lines":   "\n \n" + clean + "\n\n",
		"fence padding": strings.Replace(clean, "---\n", "--- \t\n", 2),
		"key case":      strings.Replace(clean, "name:", "Name :", 1),
		"indented":      strings.NewReplacer("name", "  name", "desc", "  desc").Replace(clean),
		"other keys":    strings.Replace(clean, "name:", "# note\nhint: [a] [b]\nmetadata:\n  name: other\nname:", 1),
	} {
		if got, err := parse([]byte(text)); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", form, got, err)
		}
	}
}

var descriptions = map[string]string{
	`"Say \"hi\": twice"`:                      `Say "hi": twice`,
	`'It''s fine'`:                             "It's fine",
	">-\n  folded\n  text":                     "folded text",
	"|\n  one\n\n  two: 2":                     "one\n\ntwo: 2",
	"plain\n  continued":                       "plain continued",
	"Use when: a,\n  or when: b":               "Use when: a, or when: b",
	"\n  Use when: reviewing":                  "Use when: reviewing",
	"Use when:":                                "Use when:",
	"[beta] Reviews code":                      "[beta] Reviews code",
	`"Fast" reviews`:                           `"Fast" reviews`,
	"**Always** use":                           "**Always** use",
	"`git` help":                               "`git` help",
	"!important thing":                         "!important thing",
	"1.10":                                     "1.10",
	"Use for issue #12 and its like.":          "Use for issue #12 and its like.",
	"For C# and bug # 7,\n  # a note\n  or #8": "For C# and bug # 7, or #8",
	"#12 and its like":                         "#12 and its like",
	"\n  #12 and\n  its like":                  "#12 and its like",
	"\n  # a note\n  the text":                 "the text",
	`"Quoted #1" # a comment`:                  "Quoted #1",
	"> # a comment\n  folded #2":               "folded #2",
}

func withDescription(source string) []byte {
	return []byte("---\ndescription: " + source + "\nname: x\n---\nbody")
}

func TestDescriptions(t *testing.T) {
	for source, want := range descriptions {
		if got, err := parse(withDescription(source)); err != nil || got.Description != want {
			t.Errorf("%q: got %q, %v; want %q", source, got.Description, err, want)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "no front matter",
		"# Title":                         "no front matter",
		"---\nname: x":                    "no closing ---",
		"---\nname: x\n---":               "no description",
		"---\ndescription: x\n---":        "no name",
		"---\nname:\ndescription: x\n---": "name is empty",
		"---\nname: x\nname: y\n---":      "name twice",
		clean + "\xe9":                    "not UTF-8",
		string(withDescription("[a, b]")): "description is a list",
		string(withDescription(`""`)):     "description is empty",
		string(withDescription(strings.Repeat("[", maxFieldBytes+1))): "longer than 4096",
	} {
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzFrontMatter(f *testing.F) {
	f.Add([]byte(clean))
	for source := range descriptions {
		f.Add(withDescription(source))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		skill, err := parse(data)
		if err != nil {
			return
		}
		if skill.Name == "" || skill.Description == "" || !utf8.ValidString(skill.Name+skill.Description+skill.Body) {
			t.Fatalf("accepted %+v", skill)
		}
		if text := string(data); utf8.ValidString(text) && !strings.ContainsAny(text, "\r\ufeff") {
			again, err := parse([]byte("\ufeff\r\n" + strings.ReplaceAll(text, "\n", "\r\n")))
			if err != nil || again != skill {
				t.Fatalf("saved on Windows it is %+v, %v; want %+v", again, err, skill)
			}
		}
	})
}
