package memory

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// Any file is refused or gives notes that can be stored, and a byte order mark changes nothing.
func FuzzImport(f *testing.F) {
	f.Add("# Notes\r\n\r\n- 2025-03-04 12:05 · Use tabs\r\n  always\r\n- 修改api服务\r\n")
	f.Add(`{"goal":"g","entries":[{"kind":"fact","content":"a","tags":"x, y","scope":"global","createdAt":"2025-03-04T12:05:00Z"}]}`)
	f.Add(`{"goal":null,"memory":"an older sidecar"}`)
	f.Add(`[{"content":"a","tags":["x"],"createdAt":1741089900000}]`)
	f.Fuzz(func(t *testing.T, content string) {
		file, err := readArchive(content, false)
		if err != nil {
			return
		}
		for _, note := range file.notes {
			if strings.TrimSpace(note.Content) == "" || !utf8.ValidString(note.Content) || utf8.RuneCountInString(strings.TrimSpace(note.Content)) > maxContent || note.place == "" {
				t.Errorf("got %+v", note)
			}
		}
		if marked, err := readArchive("\uFEFF"+strings.TrimPrefix(content, "\uFEFF"), false); err != nil || !reflect.DeepEqual(marked, file) {
			t.Errorf("with a mark: %+v, %v, want %+v", marked, err, file)
		}
	})
}
