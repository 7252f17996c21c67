package projections

import (
	"strings"
	"unicode"
)

// unspaced reports whether r belongs to a script that is written without spaces between words.
func unspaced(r rune) bool {
	return r >= 0x1100 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul))
}

// runs splits text into words, and stretches of unspaced script.
func runs(text string, each func(run []rune, isUnspaced bool)) {
	var run []rune
	flush := func() {
		if len(run) > 0 {
			each(run, unspaced(run[0]))
			run = run[:0]
		}
	}
	for _, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) && (len(run) == 0 || !unicode.IsMark(r)) {
			flush()
			continue
		}
		if len(run) > 0 && unspaced(r) != unspaced(run[0]) {
			flush()
		}
		run = append(run, r)
	}
	flush()
}

// indexable prepares text for FTS5, whose tokenizers find no words in Chinese: such text becomes its
// overlapping pairs of characters, and its last character, so that each character begins a token.
func indexable(text string) string {
	if !strings.ContainsFunc(text, unspaced) {
		return text
	}
	var out strings.Builder
	runs(text, func(run []rune, isUnspaced bool) {
		for i := 0; isUnspaced && i < len(run); i++ {
			out.WriteString(string(run[i:min(i+2, len(run))]) + " ")
		}
		if !isUnspaced {
			out.WriteString(string(run) + " ")
		}
	})
	return out.String()
}

// Terms returns the words of any text as FTS5 terms. They are quoted, so none of them is syntax.
func Terms(text string) (terms []string) {
	runs(strings.ToLower(text), func(run []rune, isUnspaced bool) {
		switch {
		case !isUnspaced:
			terms = append(terms, `"`+string(run)+`"`)
		case len(run) == 1:
			terms = append(terms, `"`+string(run)+`"*`)
		default:
			for i := range len(run) - 1 {
				terms = append(terms, `"`+string(run[i:i+2])+`"`)
			}
		}
	})
	return terms
}
