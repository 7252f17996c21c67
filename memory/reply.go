package memory

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/session"
)

const (
	maxProposals = 100
	maxSummary   = 1000
	// maxOpenings bounds the places where JSON is looked for, since each try may read to the end.
	maxOpenings = 200
	// placeholder is the content of the instruction's example, which a weak model may echo.
	placeholder = "..."
)

// These say why a reply can't be read: to the model when it is asked again, and in the journal.
var (
	errUnanswered = errors.New("the reply was empty or withheld, or held only thinking")
	errTokenLimit = errors.New("the reply reached the model's token limit")
	errThinking   = errors.New("the reply ended while the model was still thinking")
	errBrokenJSON = errors.New("the reply's JSON was cut short or malformed")
	errNoEntries  = errors.New("the reply had no JSON with a list of entries")
)

var (
	thoughtStart = regexp.MustCompile(`(?i)<(?:think|thinking|thought|reasoning)>|\[THINK\]`)
	thoughtEnd   = regexp.MustCompile(`(?i)</(?:think|thinking|thought|reasoning)>|\[/THINK\]`)
	// objectStart tells JSON from a brace in chatter.
	objectStart = regexp.MustCompile(`\{\s*"`)
	// answerStart tells the start of an answer from a bracket in chatter.
	answerStart = regexp.MustCompile(`^(?:\[\s*)?\{\s*"`)
)

// proposal is an entry as the distiller words it.
type proposal struct {
	Kind       string    `json:"kind"`
	Content    string    `json:"content"`
	Tags       looseList `json:"tags"`
	Scope      string    `json:"scope"`
	Messages   looseList `json:"messages"`
	Supersedes looseList `json:"supersedes"`
	// Role marks a chat message, which a weak model may write in the place of an entry.
	Role string `json:"role"`
}

type distillation struct {
	Entries []proposal `json:"entries"`
	Retire  looseList  `json:"retire"`
	Summary string     `json:"summary"`
}

// looseList is strings and numbers, or one of them alone.
type looseList []string

// UnmarshalJSON skips other values. An error would end the decoding, and lose the entries that follow.
func (l *looseList) UnmarshalJSON(text []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(text, &items) != nil {
		items = []json.RawMessage{text}
	}
	for _, item := range items {
		var word string
		var number json.Number
		if json.Unmarshal(item, &word) == nil && word != "" {
			*l = append(*l, word)
		} else if json.Unmarshal(item, &number) == nil && number != "" {
			*l = append(*l, number.String())
		}
	}
	return nil
}

// readReply returns what a model's reply proposes, or why none of it can be trusted.
func readReply(reply *events.AssistantMessage) (distillation, error) {
	if reply.FinishReason == events.FinishLength {
		return distillation{}, errTokenLimit
	}
	return parseReply(reply.Content)
}

// afterThought returns what follows the model's thinking, in which any JSON is only a draft.
func afterThought(reply string) (string, error) {
	start, end := thoughtStart.FindStringIndex(reply), thoughtEnd.FindStringIndex(reply)
	// Once the answer has begun, a tag may be part of a note's text.
	started := start != nil && !objectStart.MatchString(reply[:start[0]])
	switch {
	case started && end == nil:
		return "", errThinking
	case started:
		return afterThought(reply[end[1]:])
	case end != nil && !openString.MatchString(reply[:end[0]]): // some templates leave the opening tag out
		return reply[end[1]:], nil
	}
	return reply, nil
}

// openString matches a text that ends within the string of a JSON member or list.
var openString = regexp.MustCompile(`(?:"\s*[:,]|\[)\s*"(?:[^"\\\n]|\\.)*$`)

// parseReply finds the entries amid code fences and chatter.
func parseReply(reply string) (distillation, error) {
	rest, err := afterThought(reply)
	if err != nil {
		return distillation{}, err
	}
	var empty *distillation
	broken := false
	for range maxOpenings {
		at := strings.IndexAny(rest, "[{")
		if at < 0 {
			break
		}
		found, length := readDistillation(rest[at:])
		if length == 0 && answerStart.MatchString(rest[at:]) {
			broken, empty = true, nil
		}
		if broken && rest[at] == '[' {
			found = nil // a list within broken JSON may be whole, but is not all that the model meant to say
		}
		if found != nil && len(found.Entries)+len(found.Retire) > 0 {
			return found.cleaned(), nil
		}
		// An empty list may be the answer, or chatter before it, or a checkbox.
		checkbox := rest[at:at+length] == "[ ]" && strings.TrimSpace(rest[:at]) != ""
		if found != nil && (empty == nil || found.Summary != "") && !checkbox {
			empty = found
		}
		rest = rest[at+max(length, 1):]
	}
	if empty == nil && broken {
		return distillation{}, errBrokenJSON
	}
	if empty == nil {
		return distillation{}, errNoEntries
	}
	return empty.cleaned(), nil
}

// readDistillation reads the JSON value that text begins with, and returns its length if it is one.
// The distillation is nil if the value has another shape.
func readDistillation(text string) (*distillation, int) {
	var value json.RawMessage
	if json.NewDecoder(strings.NewReader(text)).Decode(&value) != nil {
		return nil, 0
	}
	var found distillation
	var into any = &found
	if value[0] == '[' {
		into = &found.Entries
	}
	// A member of the wrong type is skipped, and the rest is still read.
	_ = json.Unmarshal(value, into)
	found.Retire = slices.DeleteFunc(found.Retire, func(id string) bool { return id == placeholder })
	if found.Entries == nil && found.Retire == nil || len(found.Entries) > 0 && len(found.cleaned().Entries) == 0 {
		return nil, len(value)
	}
	return &found, len(value)
}

func isPlaceholder(content string) bool {
	return content == "" || content == placeholder || content == "…"
}

func (d distillation) cleaned() distillation {
	clean := distillation{Retire: d.Retire[:min(len(d.Retire), maxProposals)], Summary: session.Cut(strings.TrimSpace(d.Summary), maxSummary)}
	for _, p := range d.Entries {
		p.Kind, p.Scope = strings.ToLower(strings.TrimSpace(p.Kind)), strings.ToLower(strings.TrimSpace(p.Scope))
		if p.Role != "" && p.Kind == "" {
			continue
		}
		if !slices.Contains(kinds, p.Kind) {
			p.Kind = "fact"
		}
		p.Supersedes = p.Supersedes[:min(len(p.Supersedes), maxProposals)]
		p.Content = session.Cut(strings.TrimSpace(p.Content), maxContent)
		if !isPlaceholder(p.Content) && len(clean.Entries) < maxProposals {
			clean.Entries = append(clean.Entries, p)
		}
	}
	return clean
}
