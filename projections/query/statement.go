package query

import (
	"regexp"
	"strconv"
	"strings"
)

const maxQueryBytes = 100_000

// A token is what can hide a semicolon or a placeholder: a quote, a comment or a word. Only SQLite quotes in brackets.
const commonTokens = `'[^']*'?|"[^"]*"?|--[^\n]*|/\*.*?(?:\*/|$)|\?\d*|[:@$]?[\w$[:^ascii:]]+|\S`

var (
	sqliteToken   = regexp.MustCompile("(?s)`[^`]*`?|" + `\[[^\]]*\]?|` + commonTokens)
	postgresToken = regexp.MustCompile(`(?s):+|` + commonTokens)
)

// statement returns the request's one statement, since the driver would run several and ignore spare
// parameters. This is for clear errors: safety rests on the database.
func (r *Request) statement(token *regexp.Regexp) (string, error) {
	text := strings.TrimPrefix(r.Query, "\uFEFF")
	switch {
	case len(text) > maxQueryBytes:
		return "", refuse(codeTooLarge, "the query is longer than %d bytes", maxQueryBytes)
	case strings.ContainsRune(text, 0):
		return "", refuse(codeInvalid, "the query has a NUL character")
	}
	start, end, closed, placeholders := 0, 0, false, 0
	for _, span := range token.FindAllStringIndex(text, -1) {
		switch word := text[span[0]:span[1]]; {
		case strings.HasPrefix(word, "--") || strings.HasPrefix(word, "/*"):
			continue
		case word == ";":
			closed = end > 0
			continue
		case closed:
			return "", refuse(codeInvalid, "the query has more than one statement")
		case word == "?":
			placeholders++
		case word[0] == '?':
			number, _ := strconv.Atoi(word[1:])
			placeholders = max(placeholders, number)
		case len(word) > 1 && strings.ContainsAny(word[:1], ":@$") && word[1] != ':':
			return "", refuse(codeInvalid, "%.40s is a named placeholder: use ? or ?1", word)
		}
		if end == 0 {
			start = span[0]
		}
		end = span[1]
	}
	switch {
	case end == 0:
		return "", refuse(codeInvalid, "the query is empty")
	case placeholders != len(r.Params):
		return "", refuse(codeInvalid, "the query takes %d params, and has been given %d", placeholders, len(r.Params))
	}
	return text[start:end], nil
}
