package http

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/remotetask/remote-task/http/internal/console"
)

const maxMarkdownTexts = 200

func (s *Server) consoleRoutes(api *echo.Group) {
	base := s.options.Prefix + "/ui/"
	site := console.New(base)
	api.GET("/ui", func(c echo.Context) error { return c.Redirect(http.StatusFound, base) })
	api.GET("/ui/*", func(c echo.Context) error {
		if c.Param("*") == "markdown" {
			c.Response().Header().Set(echo.HeaderAllow, "OPTIONS, POST")
			return echo.ErrMethodNotAllowed
		}
		file, found := site.File(strings.TrimPrefix(c.Request().URL.Path, base))
		if !found {
			return echo.ErrNotFound
		}
		file.SetHeaders(c.Response().Header())
		return send(c, http.StatusOK, file.ContentType, file.Body)
	})
	api.POST("/ui/markdown", s.markdown)
}

// consoleFile reports whether a route serves the console's own files. They hold no data, and a browser
// needs them before it can ask for the token.
func (s *Server) consoleFile(route string) bool {
	return route == s.options.Prefix+"/ui" || route == s.options.Prefix+"/ui/*"
}

type markdownRequest struct {
	Texts []string `json:"texts"`
}

type rendered struct {
	HTML []string `json:"html"`
}

func (s *Server) markdown(c echo.Context) error {
	ctx, body, err := bind[markdownRequest](s, c)
	if err != nil {
		return err
	}
	if len(body.Texts) > maxMarkdownTexts {
		return badRequest("texts has %d items, and may have %d", len(body.Texts), maxMarkdownTexts)
	}
	html := make([]string, len(body.Texts))
	for i, text := range body.Texts {
		if err := ctx.Err(); err != nil {
			return err
		}
		html[i] = console.Markdown(text)
	}
	return answer(c, http.StatusOK, rendered{html}, nil)
}
