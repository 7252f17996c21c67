package mcp

import (
	"net/http"
	"testing"

	"github.com/remotetask/remote-task/events/eventstest/expect"
)

func TestEachGenerationConnectsAndIsProbedAtMostOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ over, version, first, again string }{
		{"stdio", "2024-11-05", "initialize", "initialize"},
		{"stdio", initializeVersion, "initialize", "initialize"},
		{"stdio", discoverVersion, "initialize server/discover", "server/discover"},
		{"http", "2025-03-26", "initialize", "initialize"},
		{"http", initializeVersion, "initialize server/discover", "initialize"},
		{"http", discoverVersion, "initialize server/discover", "server/discover"},
	} {
		t.Run(c.over+" "+c.version, func(t *testing.T) {
			t.Parallel()
			server, asked := imitatedCommand(t, c.version)
			if c.over == "http" {
				web := imitate(t, c.version, nil)
				server, asked = Server{URL: web.URL}, web.asked
			}
			w := watch(t, server)
			expect.Equal(t, "result", w.call("say", saying("one")), "one")
			w.disconnect()
			expect.Equal(t, "result", w.call("say", saying("two")), "two")
			const use = " tools/list tools/call"
			expect.Equal(t, "requests", asked(), c.first+use+" "+c.again+use)
		})
	}
}

func TestAnHTTPServerOfBothGenerationsGetsTheNewer(t *testing.T) {
	t.Parallel()
	expect.Contains(t, watch(t, overStatelessHTTP(t)).awaitLog("listed"), "protocol="+discoverVersion)
}

func TestAServerThatAsksForASlashGetsItAtTheConfiguredHost(t *testing.T) {
	t.Parallel()
	other := imitate(t, oldVersion, nil)
	web := imitate(t, oldVersion, func(w http.ResponseWriter, r *http.Request, _ message) bool {
		if r.URL.Path == "/mcp/" {
			return false
		}
		http.Redirect(w, r, other.URL+"/mcp/", http.StatusTemporaryRedirect)
		return true
	})
	expect.Equal(t, "result", watch(t, Server{URL: web.URL + "/mcp"}).call("say", saying("one")), "one")
	expect.Equal(t, "requests", web.asked(), "initialize initialize tools/list tools/call")
	expect.Equal(t, "requests to the redirect's host", other.asked(), "")
}
