package http

import "strings"

// Routes returns what echo serves, as "GET /sessions/:id/status".
func (s *Server) Routes() (routes []string) {
	for _, route := range s.echo.Routes() {
		if !s.consoleFile(route.Path) {
			routes = append(routes, route.Method+" "+strings.TrimPrefix(route.Path, s.options.Prefix))
		}
	}
	return routes
}

// DescribedRoutes returns those in the table of operations, served or not.
func DescribedRoutes() (routes []string) {
	for _, group := range operations() {
		for _, o := range group {
			routes = append(routes, o.route)
		}
	}
	return routes
}
