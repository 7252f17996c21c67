package eventstest

import (
	"testing"
	"time"

	"github.com/remotetask/remote-task/events/eventstest/expect"
)

func TestOnlyTheLastMinutesOfADayAreWaitedOut(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"2026-12-31T23:57:59Z":      0,
		"2026-12-31T23:59:30Z":      31 * time.Second,
		"2027-01-01T00:00:00Z":      0,
		"2027-01-01T07:59:30+08:00": 31 * time.Second,
		"2026-12-31T23:59:30+08:00": 0,
	} {
		now, err := time.Parse(time.RFC3339, text)
		expect.NoError(t, err)
		expect.Equal(t, text, waitForNewDay(now), want)
	}
}
