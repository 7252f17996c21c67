package notefile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// GarbledAdvice ends the message about a file whose characters an editor has changed.
const GarbledAdvice = "the file seems to have been read or saved in an encoding other than UTF-8; undo that save, or delete the file to have it written anew"

// lostSeparator finds what stands in the place of the "·", in a note that Parse found no date in.
var lostSeparator = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d (\S*)`)

// checkSeparators refuses a file whose "·" has become something else. Every note that Render writes has that character,
// and no other encoding reads it right, so it shows the damage whichever encoding did it.
func (f *File) checkSeparators() error {
	var marks []string
	var lines []int
	dated := 0
	for _, note := range f.Notes {
		if !note.At.IsZero() {
			dated++
		} else if found := lostSeparator.FindStringSubmatch(note.Text); found != nil {
			marks, lines = append(marks, found[1]), append(lines, note.Line)
		}
	}
	if len(marks) == 0 {
		return nil
	}
	// A person may also type a date with no separator, so the mark or the rest of the file has to bear it out.
	at := slices.IndexFunc(marks, func(mark string) bool { return asciiPart(mark) == "" && strings.ContainsAny(mark, "·?\ufffd") })
	mostAreLost := f.Revision != nil && dated < f.Revision.Notes && dated < len(marks)
	allAlike := dated == 0 && len(marks) > 1 && asciiPart(marks[0]) == "" && len(slices.Compact(slices.Clone(marks))) == 1
	if at < 0 && !mostAreLost && !allAlike {
		return nil
	}
	at = max(at, 0)
	return fmt.Errorf(`line %d, column 1: the time is followed by %.12q and not by "·": %s`, lines[at], marks[at], GarbledAdvice)
}

// LostCharacters reports whether saved is text as an encoding that lacks some of its characters leaves it: with
// question marks or replacement characters in their place.
func LostCharacters(text, saved string) bool {
	standIns := func(s string) int { return strings.Count(s, "?") + strings.Count(s, "\ufffd") }
	others := func(s string) int { return utf8.RuneCountInString(s) - standIns(s) }
	gained, lost := standIns(saved)-standIns(text), others(text)-others(saved)
	return lost > 0 && gained >= lost && slices.Equal(strings.Fields(asciiPart(text)), strings.Fields(asciiPart(saved)))
}

// ReadAsANSI reports whether saved is text's bytes read as Windows-1252. That is what is left in a garbled file once
// a person has put its "·" back.
func ReadAsANSI(text, saved string) bool {
	var misread strings.Builder
	for _, b := range []byte(text) {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b) // Windows reads an unassigned byte as a control character
		}
		misread.WriteRune(r)
	}
	return misread.String() != text && slices.Equal(strings.Fields(misread.String()), strings.Fields(saved))
}

// asciiPart returns the characters of text that every encoding keeps, and that none puts in the place of others.
func asciiPart(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf || r == '?' {
			return -1
		}
		return r
	}, text)
}
