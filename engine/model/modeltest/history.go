package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// validate applies the rules of the strictest providers to a history.
func validate(messages []Message, reasoned map[Call]bool) error {
	h := history{reasoned: reasoned, ids: map[string]bool{}}
	for i, m := range messages {
		if err := h.add(m); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	switch {
	case len(messages) == 0:
		return errors.New("there are no messages")
	case len(h.open) > 0:
		return fmt.Errorf("call %q has no result", h.open[0])
	case messages[len(messages)-1].Role == "assistant":
		return errors.New("the last message is the assistant's")
	}
	return nil
}

type history struct {
	reasoned map[Call]bool
	ids      map[string]bool
	// open holds the ids of the calls that still need a result.
	open []string
}

func (h *history) add(m Message) error {
	switch {
	case m.Role != "assistant" && len(m.Calls) > 0:
		return fmt.Errorf("a %s message has tool calls", m.Role)
	case m.Role == "tool":
		i := slices.Index(h.open, m.CallID)
		if i < 0 {
			return fmt.Errorf("the result for %q answers no open call", m.CallID)
		}
		h.open = slices.Delete(h.open, i, i+1)
		return nil
	case len(h.open) > 0:
		return fmt.Errorf("call %q has no result", h.open[0])
	case m.Role == "system" || m.Role == "user":
		return nil
	case m.Role != "assistant":
		return fmt.Errorf("unknown role %q", m.Role)
	case m.Content == "" && len(m.Calls) == 0:
		return errors.New("the assistant message is empty")
	}
	for _, call := range m.Calls {
		switch {
		case call.ID == "" || h.ids[call.ID]:
			return fmt.Errorf("call id %q is empty or repeated", call.ID)
		case call.Name == "":
			return fmt.Errorf("call %q has no name", call.ID)
		case !json.Valid([]byte(call.Arguments)):
			return fmt.Errorf("the arguments of call %q are not JSON", call.ID)
		case h.reasoned[call] && m.ReasoningContent == nil:
			return fmt.Errorf("reasoning_content must be sent back with call %q", call.ID)
		}
		h.ids[call.ID] = true
		h.open = append(h.open, call.ID)
	}
	return nil
}
