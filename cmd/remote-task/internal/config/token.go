package config

import (
	"regexp"
	"strings"
	"unicode"
)

// Token returns a function that gives the current bearer token, or nil if none is configured.
// The function never returns an empty token without an error, and is safe for concurrent use.
func (c Config) Token() (func() (string, error), error) {
	var current func() (string, error)
	switch {
	case c.AuthTokenFile != "":
		current = c.tokenFromFile
	case c.AuthTokenEnv != "":
		current = c.tokenFromEnv
	default:
		return nil, nil
	}
	if _, err := current(); err != nil {
		return nil, err
	}
	return current, nil
}

// tokenFromFile reads the file every time: size and modification time can both survive a rotation.
func (c Config) tokenFromFile() (string, error) {
	text, err := readText(c.AuthTokenFile)
	if err != nil {
		return "", c.origins.errorf("authTokenFile", "cannot be read: %w", err)
	}
	return c.oneToken(text, "authTokenFile", "a file")
}

// likeAVariable tells a variable's name from a token that was pasted in its place.
var likeAVariable = regexp.MustCompile(`^[A-Z_]+\d{0,2}$`)

func (c Config) tokenFromEnv() (string, error) {
	name := "a variable"
	if likeAVariable.MatchString(c.AuthTokenEnv) {
		name += " (" + c.AuthTokenEnv + ")"
	}
	return c.oneToken(c.env(c.AuthTokenEnv), "authTokenEnv", name)
}

func (c Config) oneToken(text, key, source string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch {
	case token == "":
		return "", c.origins.errorf(key, "names %s that is empty or missing", source)
	case strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return "", c.origins.errorf(key, "names %s that must hold one token, with no blanks or line breaks inside", source)
	}
	return token, nil
}
