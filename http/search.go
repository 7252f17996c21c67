package http

import (
	"net/http"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/projections"
)

const (
	defaultHits, maxHits = 50, 200
	maxSearchCharacters  = 500
)

func (s *Server) search(c echo.Context) error {
	q := query{c: c}
	search := projections.Search{
		Text: c.QueryParam("q"), Session: c.QueryParam("session"), Workspace: engine.ResolveWorkspace(c.QueryParam("workspace")),
		Cursor: q.number("cursor", c.QueryParam("cursor"), 0, 1, events.End),
		Limit:  int(q.number("limit", c.QueryParam("limit"), defaultHits, 1, maxHits)),
	}
	switch {
	case !utf8.ValidString(search.Text):
		q.fail("q is not UTF-8")
	case utf8.RuneCountInString(search.Text) > maxSearchCharacters:
		q.fail("q is longer than %d characters", maxSearchCharacters)
	case len(projections.Terms(search.Text)) == 0:
		q.fail("q must have a word or a number to search for")
	}
	if q.err != nil {
		return q.err
	}
	ctx := c.Request().Context()
	if search.Session != "" {
		if _, err := s.engine.Status(ctx, search.Session, 0); err != nil {
			return err
		}
	}
	found, err := s.engine.Store().Search(ctx, search)
	return answer(c, http.StatusOK, found, err)
}
