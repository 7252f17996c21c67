package http

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/projections"
)

type deleted struct {
	Deleted bool `json:"deleted"`
}

func (s *Server) workspaces(c echo.Context) error {
	all, err := s.engine.Store().Workspaces()
	return answer(c, http.StatusOK, struct {
		Workspaces []projections.Workspace `json:"workspaces"`
	}{all}, err)
}

func (s *Server) saveWorkspace(c echo.Context) error {
	ctx, body, err := bind[engine.WorkspaceRequest](s, c)
	if err != nil {
		return err
	}
	workspace, err := s.engine.SaveWorkspace(ctx, body)
	return answer(c, http.StatusCreated, struct {
		Workspace projections.Workspace `json:"workspace"`
	}{workspace}, err)
}

func (s *Server) deleteWorkspace(c echo.Context) error {
	return answer(c, http.StatusOK, deleted{true}, s.engine.DeleteWorkspace(c.Request().Context(), c.Param("id")))
}
