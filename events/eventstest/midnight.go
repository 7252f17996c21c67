package eventstest

import "time"

// midnightMargin is longer than a test takes.
const midnightMargin = 2 * time.Minute

// AvoidMidnight is for a test whose server reads the real clock. Shortly before midnight UTC it waits for the new day,
// which would otherwise reset daily budgets, start schedules and add a message to each session in the middle of the test.
func AvoidMidnight() { time.Sleep(waitForNewDay(time.Now())) }

func waitForNewDay(now time.Time) time.Duration {
	const day = 24 * time.Hour
	if left := now.Truncate(day).Add(day).Sub(now); left <= midnightMargin {
		return left + time.Second // the wall clock may lag behind the timer
	}
	return 0
}
