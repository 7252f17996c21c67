package http

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/remotetask/remote-task/memory"
	"github.com/remotetask/remote-task/projections"
)

const maxOffset = 1_000_000

// memoryRoutes serves one kind of scope. The global one has no id in its path, and "" is its name.
func (s *Server) memoryRoutes(scope *echo.Group) {
	scope.GET("", s.entries)
	scope.POST("", s.addEntry)
	scope.POST("/import", s.importEntries)
	scope.GET("/journal", s.journal)
	scope.GET("/:entryId", s.traceEntry)
	scope.DELETE("/:entryId", s.forgetEntry)
}

func (s *Server) entries(c echo.Context) error {
	q := query{c: c}
	wanted := memory.Query{
		Text: c.QueryParam("q"), History: q.flag("history"), Limit: q.limit(),
		Offset: int(q.number("offset", c.QueryParam("offset"), 0, 0, maxOffset)),
	}
	if q.err != nil {
		return q.err
	}
	page, err := s.options.Memory.List(c.Request().Context(), c.Param("id"), wanted)
	return answer(c, http.StatusOK, page, err)
}

type addedEntry struct {
	Entry *projections.Entry `json:"entry"`
}

func (s *Server) addEntry(c echo.Context) error {
	ctx, body, err := bind[memory.Note](s, c)
	if err != nil {
		return err
	}
	entry, err := s.options.Memory.Add(ctx, c.Param("id"), body)
	return answer(c, http.StatusCreated, addedEntry{entry}, err)
}

type importRequest struct {
	Content string `json:"content"`
}

func (s *Server) importEntries(c echo.Context) error {
	ctx, body, err := bind[importRequest](s, c)
	if err != nil {
		return err
	}
	imported, err := s.options.Memory.Import(ctx, c.Param("id"), body.Content)
	return answer(c, http.StatusOK, imported, err)
}

type journalPage struct {
	Journal []memory.Distillation `json:"journal"`
}

func (s *Server) journal(c echo.Context) error {
	journal, err := s.options.Memory.Journal(c.Param("id"), c.QueryParam("date"))
	return answer(c, http.StatusOK, journalPage{journal}, err)
}

func (s *Server) traceEntry(c echo.Context) error {
	provenance, err := s.options.Memory.Trace(c.Request().Context(), c.Param("id"), c.Param("entryId"))
	return answer(c, http.StatusOK, provenance, err)
}

func (s *Server) forgetEntry(c echo.Context) error {
	return answer(c, http.StatusOK, deleted{true}, s.options.Memory.Forget(c.Request().Context(), c.Param("id"), c.Param("entryId")))
}
