package tools

import (
	"archive/zip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remotetask/remote-task/events"
)

func (r *bashRig) needs(program string) {
	if _, err := exec.LookPath(program); err != nil {
		r.Skip(err)
	}
}

func (r *bashRig) unconfined(command string) {
	r.Helper()
	if got := r.run(bashArguments{Command: "(" + command + ") && echo done", Permissions: events.FullAccess}, true); !strings.HasSuffix(got.Content, "done\n") {
		r.Fatalf("%s: %s", command, got.Content)
	}
}

func TestBashWritesOnlyWhereItMay(t *testing.T) {
	r := newBashRig(t, events.WorkspaceWrite)
	r.succeeds(`mkdir a && echo x >a/f && ln a/f g && mv a "$TMPDIR" && echo x >../shared/new && echo x >/dev/null && echo x >/dev/stderr && mktemp`)
	for _, command := range []string{
		"echo x >../outside/new",
		"echo x >" + r.path("outside/file"),
		"ln -s ../outside link && echo x >link/file",
		"rm ../outside/file",
		"mv ../outside/file .",
		"truncate -s0 ../outside/file",
		"echo x >>../data/log.db",
		"echo x >../token",
	} {
		r.denied(command)
	}
	if got := r.succeeds("ls ../outside; cat ../outside/file"); got != "file\ncontent of outside/file" {
		t.Errorf("outside is now %q", got)
	}
	r.session.Permissions = events.ReadOnly
	r.succeeds("cat file && mktemp")
	r.denied("echo x >file")
	r.denied("mkdir new")
}

func TestBashCannotReadTheServersSecrets(t *testing.T) {
	r := newBashRig(t, events.WorkspaceWrite)
	r.must(os.Symlink(r.path("data"), r.path("alias")))
	for _, command := range []string{
		"cat ../data/log.db",
		"cat ../alias/log.db",
		"cat ../token",
		"ln -s ../token link && cat link",
		fmt.Sprintf(": </proc/%d/environ", os.Getpid()),
		fmt.Sprintf(": </proc/%d/mem", os.Getpid()),
		fmt.Sprintf("cat /proc/%d/root%s", os.Getpid(), r.path("token")),
	} {
		r.denied(command)
	}
	r.succeeds("! ln ../data/log.db hard && ls / .. >/dev/null")
}

func TestBashGainsNothingFromAWorkspaceSwappedForALink(t *testing.T) {
	r := newBashRig(t, events.WorkspaceWrite)
	r.must(os.RemoveAll(r.path("work")))
	r.must(os.Symlink(r.path("data"), r.path("work")))
	r.denied("cat log.db")
	r.denied("echo x >new")
}

func TestBashCannotCallTheAPI(t *testing.T) {
	api, other := httptest.NewServer(http.NotFoundHandler()), httptest.NewServer(http.NotFoundHandler())
	defer api.Close()
	defer other.Close()
	port := func(s *httptest.Server) int { return s.Listener.Addr().(*net.TCPAddr).Port }
	r := newBashRig(t, events.WorkspaceWrite, func(c *Config) { c.APIPort = port(api) })
	r.denied(fmt.Sprintf(": </dev/tcp/127.0.0.1/%d", port(api)))
	r.succeeds(fmt.Sprintf(": </dev/tcp/127.0.0.1/%d && mkdir a && ln file a/file", port(other)))
}

func TestBashPrivateFolders(t *testing.T) {
	r := newBashRig(t, events.WorkspaceWrite)
	first := r.succeeds(`cd "$TMPDIR" && mkdir locked && echo x >locked/note && chmod 500 locked && pwd`)
	r.succeeds(`cat "$TMPDIR/locked/note"`)
	r.session.ID = "second"
	second := r.succeeds(`echo "$TMPDIR"`)
	r.denied("cat " + first + "/locked/note")
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }

	r.shell.release("first")
	r.shell.scratch.removals.Wait()
	if exists(first) || !exists(second) {
		t.Errorf("after a release, the first exists: %t, and the second: %t", exists(first), exists(second))
	}
	// As after a crash, the old shell has not been closed.
	r.shell = newShell(r.shell.config)
	third := r.succeeds(`echo "$TMPDIR"`)
	r.shell.close()
	if exists(second) || exists(third) {
		t.Errorf("at the end, the second exists: %t, and the third: %t", exists(second), exists(third))
	}
}

func TestBashGitCommit(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	r := newBashRig(t, events.WorkspaceWrite)
	r.needs("git")
	const commit = "echo x >>file && git add . && git -c user.name=test -c user.email=test@example.com commit -qm change"
	r.succeeds("git init -q && " + commit)

	r.unconfined("git worktree add -q ../linked")
	r.session.Cwd = r.path("linked")
	r.succeeds(commit)
	if got := r.succeeds("git rev-list --count HEAD"); got != "2" {
		t.Errorf("the worktree has %s commits", got)
	}
	r.denied("echo x >../work/.git/hooks/pre-commit")
	r.denied("echo x >>../work/.git/config")
	r.denied("echo x >../work/file")

	r.session.Cwd = r.path("outside")
	r.succeeds("cp ../linked/.git .git")
	r.denied("echo x >../work/.git/refs/heads/planted")
	r.succeeds("rm .git && mkfifo .git")
	r.succeeds("true")
}

// serveGoModules is a module proxy on which every module has a version v1.0.0, with no code to compile.
func serveGoModules(w http.ResponseWriter, request *http.Request) {
	module, file, _ := strings.Cut(request.URL.Path[1:], "/@v/")
	switch path.Ext(file) {
	case ".info":
		_, _ = io.WriteString(w, `{"Version":"v1.0.0"}`)
	case ".mod":
		_, _ = io.WriteString(w, "module "+module+"\n")
	case ".zip":
		archive := zip.NewWriter(w)
		source, _ := archive.Create(module + "@v1.0.0/lib.go")
		_, _ = io.WriteString(source, "package lib\n")
		_ = archive.Close()
	default:
		http.NotFound(w, request)
	}
}

func TestBashGoTest(t *testing.T) {
	if testing.Short() {
		t.Skip("this compiles the testing package from an empty cache")
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Only the user's own download, under /user, can get the cached module.
		if rest, ok := strings.CutPrefix(request.URL.Path, "/user"); ok {
			request.URL.Path = rest
		} else if strings.Contains(rest, "cached") {
			request.URL.Path = "/none"
		}
		serveGoModules(w, request)
	}))
	defer proxy.Close()
	t.Setenv("GOMODCACHE", filepath.Join(t.TempDir(), "user's modules"))
	t.Setenv("GOPROXY", proxy.URL)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOFLAGS", "-mod=mod")
	r := newBashRig(t, events.WorkspaceWrite)
	r.needs("go")
	r.write("work/go.mod", "module example.com/work\ngo 1.21\nrequire (\nexample.com/cached v1.0.0\nexample.com/fresh v1.0.0\n)\n")
	r.write("work/work_test.go", `package work
import (_ "example.com/cached"; _ "example.com/fresh"; "testing")
func TestIt(t *testing.T) { t.TempDir() }`)
	r.unconfined("cd .. && GOFLAGS=-modcacherw GOPROXY=$GOPROXY/user go mod download example.com/cached@v1.0.0")
	if got := r.succeeds("go test -vet=off -gcflags='all=-N -l' -v"); !strings.Contains(got, "--- PASS: TestIt") {
		t.Error(got)
	}
}

func TestBashNpmTest(t *testing.T) {
	t.Setenv("npm_config_update_notifier", "false")
	r := newBashRig(t, events.WorkspaceWrite)
	r.needs("npm")
	r.write("work/package.json", `{"scripts":{"test":"node -p 6*7"}}`)
	if got := r.succeeds("npm test --offline"); !strings.HasSuffix(got, "42") {
		t.Error(got)
	}
}
