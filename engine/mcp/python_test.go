//go:build live

package mcp

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest/expect"
)

func TestPythonServers(t *testing.T) {
	folder := os.Getenv("REMOTE_TASK_MCP_PYTHONS")
	if folder == "" {
		t.Skip("run make test-mcp")
	}
	for _, c := range []struct{ release, mode string }{
		{"1.6.0", "stdio"}, // it has no streamable HTTP
		{"1.9.2", "stdio"}, {"1.9.2", "http"}, {"1.9.2", "stateless"},
		{"newest", "stdio"}, {"newest", "http"}, {"newest", "stateless"},
	} {
		t.Run(c.release+" "+c.mode, func(t *testing.T) {
			python := filepath.Join(folder, c.release, "bin", "python")
			server := Server{Command: python, Args: []string{"testdata/server.py", c.mode}}
			var port string
			var stop func()
			if c.mode != "stdio" {
				port, stop = servePython(t, python, c.mode, "0")
				server = Server{URL: "http://127.0.0.1:" + port + "/mcp"}
			}
			w := watch(t, server)
			t.Log(w.awaitLog("MCP server"))
			expect.Equal(t, "tools", w.names(), "echo rows")
			expect.Contains(t, w.offered()[0].System(&events.Settings{}), "> Prices are in cents.")
			expect.Equal(t, "result", w.call("echo", "你好"), "你好")
			rows := w.call("rows", "")
			expect.Contains(t, rows, "9007199254740993")
			expect.Equal(t, "copies in "+rows, strings.Count(rows, "1250"), 1)

			if c.mode == "stdio" {
				w.disconnect()
			} else {
				stop()
				servePython(t, python, c.mode, port)
			}
			expect.Equal(t, "after a restart", w.call("echo", "back"), "back")
		})
	}
}

func servePython(t *testing.T, python, mode, port string) (chosen string, stop func()) {
	cmd := exec.Command(python, "testdata/server.py", mode, port)
	stdout, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	expect.NoError(t, err)
	return strings.TrimSpace(line), stop
}
