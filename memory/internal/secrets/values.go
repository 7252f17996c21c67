package secrets

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	minPassword = 6
	minKey      = 8
	// minRandom characters in a row that are no word make a value random.
	minRandom = 10
)

var (
	// placeholder stands for a secret, or says where it is: a variable, a template, a call, a file or an address.
	placeholder = lazily(`^(?:\[redacted|\$(?:[{(]|[A-Z_][A-Z0-9_]*$|[a-z_]+$)|\{\{|\{\w+$|<[\w -]+>|%(?:\w+%|s)$|[*xX.]+$|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$|` +
		`[A-Za-z_.]+[(\[](?:$|\)\.|[A-Za-z_]+$)|(?:process\.env|os\.environ|secrets|var)\.|(?:~|\.\.?)/|/[a-z]+/|[a-z]+://)`)
	// word is a part of a name or a phrase: "billing", "refreshToken", "2026", "15min", "v2", "sha256".
	word = lazily(`^(?:[A-Za-z][a-z]{0,19}(?:[A-Z][a-z]{2,15}){0,5}|[A-Z]{1,15}|\d{1,8}(?:[a-z]{1,7}|[A-Z]{1,2})?|[A-Za-z]\d{1,2}|` + standard + `)$`)
	// description says what a password is like: "12-characters", "bcrypt-hashed", "base64-encoded", "user's".
	description = lazily(`^\(?(?:\d{1,3}\+?(?:-\d{1,3})?-?[a-z]+|v\d|` + standard + `|\pL+)(?:[-_/.']\pL+)*!?$|^\d{4}-\d\d-\d\d$|^\d{1,4}/\d{1,4}$`)
	// adjective says what a key is like, by a short name that may have digits: "RFC7519-compliant", "e2e-tests-only".
	adjective = lazily(`^[A-Za-z]{1,4}\d{1,4}[a-z]?(?:-[a-z]{4,})+$`)
	// portMapping is what -p means to docker.
	portMapping = lazily(`^(?:[\d.]+:)?\d{2,5}:\d{2,5}(?:/\w+)?$`)
	portInURL   = lazily(`^\d{1,5}(?:/|\?\w+=)`)
	// otherFlag is what follows -p in a flag of find, go test or the like.
	otherFlag = lazily(`^(?:arallel|ath|erm|ort|rint[0f]?|rune)$`)
	// sourceFile is in a project's folder of hooks.
	sourceFile  = lazily(`(?:^|/)use[A-Z]|` + sourceExtension + `$`)
	notASetting = lazily(`(?i)^(?:true|false|yes|no|on|off|none|null|nil|empty|unset|required|optional|string|value|password|secret|token|\d{1,3}|your[\w-]*)$`)
)

// standard is the names with digits that are said of secrets.
const standard = `(?i:(?:base|sha-?|md|aes-?|rsa-?|utf-?|[hre]s|ed|x|oauth|pbkdf|argon|uuidv?|ipv)\d{1,5}(?:id|url)?|1password|k8s|auth0)`

const sourceExtension = `\.(?:[jt]sx?|vue|py|go|rb|php|sh|java|kt|rs|cs|md)\b`

func always(_, _ string) bool { return true }

// isArgument is false for the next flag, which follows when the command asks for the password.
func isArgument(_, value string) bool {
	return !strings.HasPrefix(value, "-") && !portMapping().MatchString(value)
}

// isMySQLPassword judges what is joined to -p. In a sentence, that may belong to another program.
func isMySQLPassword(_, value string) bool {
	return !portMapping().MatchString(value) && !otherFlag().MatchString(value)
}

// isNotPort judges what lies between a URL's colon and an @, which may be in its path or query.
func isNotPort(_, value string) bool { return !portInURL().MatchString(value) }

// isSlashedPassword judges a password, such as one in base64, that was put into a URL unescaped.
func isSlashedPassword(before, value string) bool {
	return isNotPort(before, value) && isMixed(before, value)
}

// isHookKey judges the path that follows the word "hook".
func isHookKey(before, value string) bool {
	return isRandom(before, value) && !sourceFile().MatchString(value)
}

// isSetting judges a value that can only be meant as the secret itself, so a plain word counts too.
func isSetting(_, value string) bool {
	return !strings.HasPrefix(value, "=") && !notASetting().MatchString(value)
}

// isPassword judges what a sentence says that a password is.
func isPassword(before, value string) bool {
	return len(value) >= minPassword && isArgument(before, value) && !description().MatchString(value) && !strings.Contains(value, " ")
}

// isMixed judges whatever follows the word "password".
func isMixed(before, value string) bool {
	return isPassword(before, value) && strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
}

// isKey judges what a sentence says that a key or a token is.
func isKey(_, value string) bool {
	return len(value) >= minKey && !adjective().MatchString(value) && slices.ContainsFunc(parts(value), func(part string) bool {
		return !word().MatchString(part) && (len(part) >= 2*minRandom || strings.ContainsFunc(part, unicode.IsDigit))
	})
}

// isRandom tells a generated key from a name, such as a branch's, that begins as one does.
func isRandom(_, value string) bool {
	return slices.ContainsFunc(parts(value), func(part string) bool { return len(part) >= minRandom && !word().MatchString(part) })
}

// isLogin reports whether value is "user:password" in base64. Outside a header, a word is taken for a word.
func isLogin(before, value string) bool {
	login, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
	isText := utf8.Valid(login) && !bytes.ContainsFunc(login, unicode.IsControl)
	return err == nil && isText && bytes.Contains(login, []byte(":")) && (strings.Contains(before, ":") || !word().MatchString(value))
}

func parts(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
