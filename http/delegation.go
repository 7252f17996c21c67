package http

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/remotetask/remote-task/events"
)

// modeRequest is the body of PUT /sessions/:id/future.
type modeRequest struct {
	Mode string `json:"mode"`
}

func (s *Server) future(c echo.Context) error {
	overview, err := s.options.Futures.Overview(c.Request().Context(), c.Param("id"))
	return answer(c, http.StatusOK, overview, err)
}

func (s *Server) setFuture(c echo.Context) error {
	ctx, body, err := bind[modeRequest](s, c)
	if err != nil {
		return err
	}
	overview, err := s.options.Futures.SetMode(ctx, c.Param("id"), body.Mode)
	return answer(c, http.StatusOK, overview, err)
}

func (s *Server) tree(c echo.Context) error {
	tree, err := s.engine.Tree(c.Request().Context(), c.Param("id"))
	return answer(c, http.StatusOK, tree, err)
}

func (s *Server) settings(c echo.Context) error {
	settings, err := s.engine.Store().Settings()
	return answer(c, http.StatusOK, settings, err)
}

func (s *Server) saveSettings(c echo.Context) error {
	ctx, body, err := bind[events.SettingsSaved](s, c)
	if err != nil {
		return err
	}
	saved, err := s.options.Tasks.SaveSettings(ctx, body)
	return answer(c, http.StatusOK, saved, err)
}
