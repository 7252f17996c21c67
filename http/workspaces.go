package http

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/projections"
)

type deleted struct {
	Deleted bool `json:"deleted"`
}

type workspacePage struct {
	Workspaces []projections.Workspace `json:"workspaces"`
	NextCursor string                  `json:"nextCursor,omitempty"`
}

func (s *Server) workspaces(c echo.Context) error {
	q := query{c: c}
	limit := q.limit()
	if q.err != nil {
		return q.err
	}
	var list workspacePage
	all, err := s.engine.Store().Workspaces()
	cursor := c.QueryParam("cursor")
	if list.Workspaces = slices.DeleteFunc(all, func(w projections.Workspace) bool { return w.Path <= cursor }); len(list.Workspaces) > limit {
		list.Workspaces, list.NextCursor = list.Workspaces[:limit], list.Workspaces[limit-1].Path
	}
	return answer(c, http.StatusOK, list, err)
}

type savedWorkspace struct {
	Workspace projections.Workspace `json:"workspace"`
}

func (s *Server) saveWorkspace(c echo.Context) error {
	ctx, body, err := bind[engine.WorkspaceRequest](s, c)
	if err != nil {
		return err
	}
	workspace, err := s.engine.SaveWorkspace(ctx, body)
	return answer(c, http.StatusCreated, savedWorkspace{workspace}, err)
}

func (s *Server) deleteWorkspace(c echo.Context) error {
	return answer(c, http.StatusOK, deleted{true}, s.engine.DeleteWorkspace(c.Request().Context(), c.Param("id")))
}
