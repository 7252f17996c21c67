package main

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remotetask/remote-task/events/eventstest/expect"
	"github.com/remotetask/remote-task/http/client"
)

// These users need no accounts.
const (
	serverUID = 41001
	otherUID  = 41002
)

// serveAsUser starts a demo server that is not root's, in a home of its own. It returns the URL.
func serveAsUser(t *testing.T, listen string, env ...string) string {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can act as two users")
	}
	probe, err := net.Listen("tcp", listen)
	if err != nil {
		t.Skipf("this machine can't listen on %s: %v", listen, err)
	}
	expect.NoError(t, probe.Close())

	// Other users can't enter the folders of t.TempDir, or the binary's.
	home, err := os.MkdirTemp("", "remote-task-user")
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, os.RemoveAll(home)) })
	expect.NoError(t, os.Chown(home, serverUID, serverUID))
	program := filepath.Join(home, "remote-task")
	expect.NoError(t, os.Link(binary, program))

	log := &processLog{url: make(chan string, 1)}
	cmd := exec.CommandContext(t.Context(), program, "serve", "--demo", "--listen", listen)
	cmd.Env = append(env, "HOME="+home)
	cmd.Dir, cmd.WaitDelay = home, time.Second
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: serverUID, Gid: serverUID}}
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	select {
	case url := <-log.url:
		return url
	case <-time.After(patience):
		t.Fatalf("the server never listened:\n%s", log)
		return ""
	}
}

// clientOfUser talks to a server over sockets that belong to uid.
func clientOfUser(t *testing.T, url string, uid int) *server {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		// A socket belongs to the file-system user of the thread that makes it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := unix.Setfsuid(uid); err != nil {
			return nil, err
		}
		defer func() { _ = unix.Setfsuid(0) }()
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	transport := &http.Transport{DialContext: dial}
	t.Cleanup(transport.CloseIdleConnections)
	return &server{t: t, url: url, header: http.Header{}, client: &http.Client{Transport: transport, Timeout: patience}}
}

func TestWithoutATokenOnlyTheServersUserAndRootAreServed(t *testing.T) {
	t.Parallel()
	for _, listen := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(listen, func(t *testing.T) {
			url := serveAsUser(t, listen)
			owner, root, other := clientOfUser(t, url, serverUID), clientOfUser(t, url, 0), clientOfUser(t, url, otherUID)
			session := owner.create("hello")
			root.do(200, "GET "+session+"/status", "")

			other.do(200, "GET /health", "")
			expect.Contains(t, other.do(403, "POST /sessions", `{"prompt":"hello"}`), `"foreign-user"`, "another user", "Set a token")
			for _, path := range []string{"/sessions", session + "/events", "/metrics", "/openapi.json", "/ui/", "/nope"} {
				expect.Contains(t, other.do(403, "GET "+path, ""), `"foreign-user"`)
			}
			listed := call[struct{ Sessions []struct{} }](owner, 200, "GET /sessions?phase=all", "")
			expect.Equal(t, "sessions", len(listed.Sessions), 1)
		})
	}
}

func TestATokenAdmitsAnotherUser(t *testing.T) {
	t.Parallel()
	url := serveAsUser(t, "127.0.0.1:0", "REMOTE_TASK_AUTH_TOKEN_ENV=TOKEN", "TOKEN=dummy-token")
	other := clientOfUser(t, url, otherUID)
	other.do(401, "GET /sessions", "")
	other.header.Set("Authorization", "Bearer dummy-token")
	other.do(200, "GET /sessions", "")
}

// Root could remove them as they are.
func TestAWorkspaceIsDeletedWithItsReadOnlyFolders(t *testing.T) {
	t.Parallel()
	owner := clientOfUser(t, serveAsUser(t, "127.0.0.1:0"), serverUID)
	made := call[struct{ Workspace client.Workspace }](owner, 201, "POST /workspaces", `{"name":"shop"}`).Workspace
	owner.do(200, "PUT /workspaces/"+made.ID+"/files/module/go.mod", "module shop")
	expect.NoError(t, os.Chmod(filepath.Join(made.Path, "module"), 0o555))

	owner.do(200, "DELETE /workspaces/"+made.ID+"?files=true", "")
	_, err := os.Lstat(made.Path)
	expect.Equal(t, "it is gone", os.IsNotExist(err), true)
}
