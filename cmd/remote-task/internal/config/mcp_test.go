package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/remotetask/remote-task/engine/mcp"
)

func TestMCPServersAreRead(t *testing.T) {
	c := mustLoad(t, `mcpServers:
  files: {command: npx, args: [-y, 8080], env: {DEBUG: true}, timeout: 5m}
  my_wiki: {url: "https://wiki.test/mcp", headers: {Authorization: Bearer x}}
`, Flags{})
	want := map[string]mcp.Server{
		"files":   {Command: "npx", Args: []string{"-y", "8080"}, Env: map[string]string{"DEBUG": "true"}, Timeout: 5 * time.Minute},
		"my_wiki": {URL: "https://wiki.test/mcp", Headers: map[string]string{"Authorization": "Bearer x"}},
	}
	if !reflect.DeepEqual(c.MCPServers, want) {
		t.Errorf("got %+v, want %+v", c.MCPServers, want)
	}
}

func TestBadMCPServersNameTheLineButNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		`a: {}`:                                            "mcpServers.a is not valid: either command or url",
		`a.b: {command: x}`:                                "needs another name",
		`a__b: {command: x}`:                               "needs another name",
		`a: {command: x, url: "http://h"}`:                 "cannot be used together",
		`a: {command: x, timeout: -1s}`:                    "must not be negative",
		`a: {command: x, headers: {A: SECRET}}`:            "headers go with a url",
		`a: {command: x, env: {"A=SECRET": b}}`:            "not a variable's name",
		`a: {url: SECRET}`:                                 "http or https URL",
		`a: {url: "http://u:SECRET@h"}`:                    "no user or password",
		`a: {url: "http://h", env: {A: SECRET}}`:           "go with a command",
		`a: {url: "http://h", headers: {"A SECRET": b}}`:   "not a header's name",
		`a: {url: "http://h", headers: {A: "x\nSECRET"}}`:  "line break",
		`a: {url: "http://h", headers: {accept: SECRET}}`:  "is reserved",
		`a: {url: "http://h", headers: {A: SECRET, a: b}}`: "given twice",
	} {
		_, err := load(t, "mcpServers:\n  "+strings.ReplaceAll(text, "SECRET", secret), Flags{})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), secret[3:]) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
