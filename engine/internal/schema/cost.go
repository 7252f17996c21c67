package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxSteps   = 500_000
	probeSteps = 20_000
	// maxTime is for the steps that are slow in themselves, such as a pattern on a long text.
	maxTime = 2 * time.Second
	// maxNesting keeps a value far below the depth at which SQLite and Go refuse to read the event that holds it.
	maxNesting = 128
	// maxDigits bounds a number's length and its exponent, because numbers are compared exactly.
	maxDigits = 400
)

var errTooCostly = fmt.Errorf("checking it takes more than %d steps or %v", maxSteps, maxTime)

// meter ends a validation that takes too long. The library can't be cancelled, but it checks a subschema's
// format before it descends, and goes no further if that fails.
type meter struct {
	mu       sync.Mutex
	left     int
	deadline time.Time
}

func (m *meter) run(root *jsonschema.Schema, value any, steps int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.left, m.deadline = steps, time.Now().Add(maxTime)
	// Under "not", the meter's failure would count as a success, so the verdict is dropped.
	if err := root.Validate(value); m.left >= 0 {
		return err
	}
	return errTooCostly
}

func (m *meter) attach(part *jsonschema.Schema) {
	// A subschema that fails on its type never reaches its format, so its parent pays for it.
	branches := 1 + len(part.AllOf) + len(part.AnyOf) + len(part.OneOf)
	format := jsonschema.Format{Validate: func(any) error { return nil }}
	if part.Format != nil {
		format = *part.Format
	}
	part.Format = &jsonschema.Format{Name: format.Name, Validate: func(value any) error {
		m.left -= branches
		switch v := value.(type) {
		case []any:
			m.left -= len(v)
		case map[string]any:
			m.left -= len(v)
		}
		if m.left < 0 || time.Until(m.deadline) < 0 {
			m.left = -1
			return errTooCostly
		}
		return format.Validate(value)
	}}
}

// measure refuses a value that is too deep or has too large a number, and counts what could be a subschema.
func measure(value any, depth int) (parts int, err error) {
	var members []any
	switch v := value.(type) {
	case bool:
		return 1, nil
	case json.Number:
		return 0, checkNumber(string(v))
	case []any:
		members = v
	case map[string]any:
		parts, members = 1, slices.Collect(maps.Values(v))
	default:
		return 0, nil
	}
	if depth == maxNesting {
		return 0, fmt.Errorf("it is nested more than %d levels deep", maxNesting)
	}
	for _, member := range members {
		within, err := measure(member, depth+1)
		if err != nil {
			return 0, err
		}
		parts += within
	}
	return parts, nil
}

func checkNumber(number string) error {
	exponent := 0
	if at := strings.IndexAny(number, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(number[at+1:]) // out of range, it is the nearest int
	}
	if len(number) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		return fmt.Errorf("the number %.20s has a length or an exponent over %d", number, maxDigits)
	}
	return nil
}
