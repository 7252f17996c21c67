package http

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/remotetask/remote-task/projections"
	sqlquery "github.com/remotetask/remote-task/projections/query"
)

func (s *Server) sql(c echo.Context) error {
	ctx, body, err := bind[sqlquery.Request](s, c)
	if err != nil {
		return err
	}
	result, err := s.engine.Store().Query(ctx, body)
	if refusal, ok := errors.AsType[*sqlquery.Error](err); ok {
		return refuse(http.StatusBadRequest, refusal.Code, "%s", refusal.Message)
	}
	if errors.Is(err, projections.ErrQueriesBusy) {
		return refuse(http.StatusServiceUnavailable, "sql-busy", "%v", err)
	}
	return answer(c, http.StatusOK, result, err)
}
