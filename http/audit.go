package http

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/projections"
)

type requestPage struct {
	Requests []projections.Request `json:"requests"`
	paging
}

func (s *Server) requests(c echo.Context) error {
	q := query{c: c}
	after, limit := q.seq("after"), int(q.number("limit", c.QueryParam("limit"), maxPage, 1, maxPage))
	if q.err != nil {
		return q.err
	}
	id, err := s.session(c)
	if err != nil {
		return err
	}
	var list requestPage
	if list.Requests, list.HasMore, err = s.engine.Store().Requests(id, after, limit); list.HasMore {
		list.NextAfter = list.Requests[limit-1].Seq
	}
	return answer(c, http.StatusOK, list, err)
}

func (s *Server) request(c echo.Context) error {
	q := query{c: c}
	seq := q.number("seq", c.Param("seq"), 0, 0, events.End)
	if q.err != nil {
		return q.err
	}
	body, err := s.engine.Request(c.Request().Context(), c.Param("id"), seq)
	if err != nil {
		return err
	}
	return send(c, http.StatusOK, echo.MIMEApplicationJSON, body)
}

func (s *Server) fork(c echo.Context) error {
	ctx, body, err := bind[engine.ForkRequest](s, c)
	if err != nil {
		return err
	}
	created, err := s.engine.Fork(ctx, c.Param("id"), body)
	return answer(c, http.StatusCreated, created, err)
}

type erasure struct {
	deleted
	Erased   bool     `json:"erased"`
	Sessions []string `json:"sessions"`
}

func (s *Server) erase(c echo.Context) error {
	q := query{c: c}
	req := engine.EraseRequest{Cascade: q.flag("cascade"), Memory: q.flag("memory")}
	if q.err != nil {
		return q.err
	}
	ids, err := s.engine.Erase(c.Request().Context(), c.Param("id"), req)
	return answer(c, http.StatusOK, erasure{deleted{true}, true, ids}, err)
}
