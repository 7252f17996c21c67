package demo

import (
	"cmp"
	"strings"
)

// These open the server's request for a summary, the message that holds one, and its request after a pause.
const (
	summariseOpening = "The conversation above is about to be removed"
	summaryOpening   = "A summary of the earlier conversation"
	carryOnOpening   = "Your last reply was cut off by a pause"
)

// promptHeading comes before the prompt in a summary that has taken its place.
const promptHeading = "\n\nThe prompt that you are working on:\n"

func summarise(messages []message) message {
	calls := 0
	for _, m := range messages {
		calls += len(m.Calls)
	}
	return say("%sEarlier there were %d messages, with %d tool calls.", notice, len(messages)-2, calls)
}

// keptPrompt returns the prompt that a summary repeats, and any other message as it is.
func keptPrompt(content string) string {
	if _, prompt, found := strings.Cut(content, promptHeading); found && strings.HasPrefix(content, summaryOpening) {
		return prompt
	}
	return content
}

func carriesOn(m message) bool {
	return m.Role == "user" && strings.HasPrefix(m.Content, carryOnOpening)
}

// unsaid returns what is left of a reply that pauses have cut short.
func unsaid(messages []message, reply string) string {
	said := ""
	for i := len(messages) - 1; i > 0 && carriesOn(messages[i]); i -= 2 {
		said = messages[i-1].Content + said
	}
	return cmp.Or(strings.TrimPrefix(reply, said), "That was all.")
}
