package http

import (
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/remotetask/remote-task/events"
)

const (
	maxWait     = 120 * time.Second
	defaultPage = 200
	maxPage     = 1000
)

// query reads a request's parameters. The first bad one sticks in err.
type query struct {
	c   echo.Context
	err error
}

func (q *query) fail(format string, args ...any) {
	if q.err == nil {
		q.err = badRequest(format, args...)
	}
}

func (q *query) number(name, text string, fallback, least, most int64) int64 {
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case (err != nil || n < least) && most == events.End:
		q.fail("%s is %.40q, and must be a whole number, %d or more", name, text, least)
	case err != nil || n < least || n > most:
		q.fail("%s is %.40q, and must be a whole number from %d to %d", name, text, least, most)
	}
	return n
}

func (q *query) seq(name string) int64 {
	return q.number(name, q.c.QueryParam(name), 0, 0, events.End)
}

func (q *query) limit() int {
	return int(q.number("limit", q.c.QueryParam("limit"), defaultPage, 1, maxPage))
}

// wait reads a duration such as 30s. A bare number is seconds.
func (q *query) wait() time.Duration {
	text := q.c.QueryParam("wait")
	if text == "" {
		return 0
	}
	wait, err := time.ParseDuration(text)
	if err != nil {
		wait, err = time.ParseDuration(text + "s")
	}
	if err != nil || wait < 0 || wait > maxWait {
		q.fail("wait is %.40q, and must be a duration such as 30s, of 120s at most", text)
	}
	return wait
}

// flag reads true or false, which is the default.
func (q *query) flag(name string) bool {
	text := q.c.QueryParam(name)
	set, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		q.fail("%s is %.40q, and must be true or false", name, text)
	}
	return set
}
