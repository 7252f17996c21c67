package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	maxErrorBody  = 64 << 10
	maxMessage    = 1000
	maxRetryAfter = 24 * time.Hour
)

// Error is a model request that gave no answer.
type Error struct {
	// Message is one bounded line with the provider's own words, and without keys or header values.
	Message string
	// Status is the HTTP status, or the one named by an error inside the stream, or 0.
	Status int
	// Retryable says that the same request may succeed later.
	Retryable bool
	// Overflow says that the request did not fit the context window.
	Overflow bool
	// RetryAfter is how long the provider asked us to wait, or 0.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

func transient(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), Retryable: true}
}

// Providers share no code for an overflow, so their words decide.
var overflowPhrases = []string{
	"context_length_exceeded", "maximum context length", "exceeds the context window", "maximum model length",
	"exceed_context_size", "exceeds the available context size", "context size has been exceeded",
	"prompt is too long", "exceeds the maximum number of tokens",
}

// complaint is an error body in any of the shapes that providers use.
type complaint struct {
	Error    json.RawMessage `json:"error"`
	Message  string          `json:"message"`
	Detail   string          `json:"detail"`
	Type     string          `json:"type"`
	Code     json.RawMessage `json:"code"`
	Metadata struct {
		// Raw is where OpenRouter puts the words of the provider behind it.
		Raw string `json:"raw"`
	} `json:"metadata"`
}

func parseComplaint(body []byte) complaint {
	// Decoding is best effort: what doesn't fit stays empty, and the body itself becomes the message.
	var c complaint
	_ = json.Unmarshal(body, &c)
	if inner := c.Error; bytes.HasPrefix(inner, []byte(`"`)) {
		_ = json.Unmarshal(inner, &c.Message)
	} else if len(inner) > 0 {
		c.Error = nil
		_ = json.Unmarshal(inner, &c)
	}
	c.Message = cmp.Or(c.Message, c.Detail, string(body))
	if c.Metadata.Raw != "" {
		c.Message += ": " + c.Metadata.Raw
	}
	return c
}

func (c complaint) classify(status int, what string) *Error {
	words := strings.ToLower(c.Message + " " + c.Type + " " + string(c.Code))
	e := &Error{Message: what, Status: status}
	if strings.TrimSpace(c.Message) != "" {
		e.Message += ": " + c.Message
	}
	e.Overflow = status != http.StatusTooManyRequests &&
		slices.ContainsFunc(overflowPhrases, func(phrase string) bool { return strings.Contains(words, phrase) })
	switch {
	case e.Overflow:
	case status == 0:
		e.Retryable = c.Type != "invalid_request_error"
	default:
		e.Retryable = status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
	}
	return e
}

// statusError describes a response that is not a success.
func statusError(response *http.Response) *Error {
	what := fmt.Sprintf("answered %d", response.StatusCode)
	if response.StatusCode < http.StatusBadRequest {
		what += fmt.Sprintf(", a redirect to %q; redirects are not followed, so correct baseUrl", response.Header.Get("Location"))
		return &Error{Message: what, Status: response.StatusCode}
	}
	// The status decides even if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	e := parseComplaint(body).classify(response.StatusCode, what)
	e.RetryAfter = retryAfter(response.Header)
	return e
}

// streamError describes an error that came after a 200.
func streamError(body []byte) *Error {
	c := parseComplaint(body)
	status, err := strconv.Atoi(strings.Trim(string(c.Code), `"`))
	if err != nil || status < 400 || status > 599 {
		status = 0
	}
	return c.classify(status, "reported an error")
}

func retryAfter(header http.Header) time.Duration {
	var seconds float64
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil {
		seconds = s
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(at).Seconds()
	}
	if seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	return 0
}

// presentable makes a provider's words fit to log. It redacts before it cuts, so that no half of a key is left.
func presentable(message string, secrets []string) string {
	for _, secret := range secrets {
		message = strings.ReplaceAll(message, secret, "[redacted]")
	}
	words := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	message = strings.Join(words, " ")
	if len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(message, "")
}
