package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/model/modeltest"
	"github.com/remotetask/remote-task/events/eventstest"
	"github.com/remotetask/remote-task/events/eventstest/expect"
	"github.com/remotetask/remote-task/events/session"
	"github.com/remotetask/remote-task/events/sqlite"
	"github.com/remotetask/remote-task/events/stores"
)

const (
	patience    = 30 * time.Second
	providerKey = "sk-test-4f9a1c77e0b2"
)

// binary is the program under test, built as it is shipped.
var binary string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "remote-task-test")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "remote-task")
	build := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "go build: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

// rig is one user's machine: a home, a data directory, a configuration file and a scripted provider.
type rig struct {
	t                     *testing.T
	model                 *modeltest.Server
	home, dataDir, config string
	// place is where the log is: dataDir, or a database.
	place string
	// env is the program's whole environment. Of two values for a name, the later counts.
	env []string
	// prepare, unless it is nil, changes how the program is started.
	prepare func(*exec.Cmd)
}

// newRig adds the given lines to the top level of the configuration file.
func newRig(t *testing.T, config ...string) *rig {
	t.Helper()
	return newRigIn(t, t.TempDir(), config...)
}

func newRigIn(t *testing.T, home string, config ...string) *rig {
	t.Helper()
	eventstest.AvoidMidnight()
	r := &rig{t: t, model: modeltest.New(t), home: home}
	r.dataDir = filepath.Join(r.home, "data")
	r.config = r.write("config.yaml", fmt.Sprintf(
		"defaultProvider: test\nproviders:\n  test: {baseUrl: %q, apiKeyEnv: TEST_KEY, models: [{id: small}]}\n%s\n",
		r.model.URL, strings.Join(config, "\n")))
	r.env = []string{
		"HOME=" + r.home, "PATH=" + os.Getenv("PATH"), "TEST_KEY=" + providerKey,
		"REMOTE_TASK_CONFIG=" + r.config, "REMOTE_TASK_DATA_DIR=" + r.dataDir, "REMOTE_TASK_LISTEN=127.0.0.1:0",
	}
	if r.place = eventstest.Place(t, r.dataDir); r.place != r.dataDir {
		r.env = append(r.env, "REMOTE_TASK_DATABASE_URL="+r.place)
	}
	return r
}

// write saves a file under the home directory, and returns its path.
func (r *rig) write(name, content string) string {
	r.t.Helper()
	path := filepath.Join(r.home, name)
	expect.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	expect.NoError(r.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (r *rig) database() string { return filepath.Join(r.dataDir, sqlite.FileName) }

// tables returns every row of a log in PostgreSQL as text, and "" for any other.
func (r *rig) tables() string {
	r.t.Helper()
	if !stores.IsURL(r.place) {
		return ""
	}
	log, err := stores.OpenReadOnly(r.t.Context(), r.place)
	expect.NoError(r.t, err)
	defer log.Close()
	var rows []string
	expect.NoError(r.t, log.Select(&rows, `SELECT CAST(table_to_xml(CAST(tablename AS text), true, false, '') AS text) FROM pg_tables WHERE schemaname = current_schema()
		UNION ALL SELECT CAST(s AS text) FROM pg_stats s`))
	eventstest.Exec(r.t, r.place, `ANALYZE`) // the planner's samples from now are in a later call's answer
	return strings.Join(rows, "")
}

func (r *rig) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = r.env, r.home, time.Second
	if r.prepare != nil {
		r.prepare(cmd)
	}
	return cmd
}

type outcome struct {
	code           int
	stdout, stderr string
}

// run runs the program to its end.
func (r *rig) run(args ...string) outcome {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := r.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		r.t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

var listening = regexp.MustCompile(`listening url=(https?://\S+) `)

// processLog collects what a server prints, and signals its URL.
type processLog struct {
	mu    sync.Mutex
	text  bytes.Buffer
	url   chan string
	found bool
}

func (l *processLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(p)
	if !l.found {
		if match := listening.FindSubmatch(l.text.Bytes()); match != nil {
			l.found = true
			l.url <- string(match[1])
		}
	}
	return len(p), nil
}

func (l *processLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// server is a running "remote-task serve".
type server struct {
	t *testing.T
	// url ends in the route prefix.
	url string
	// header is sent with every request.
	header http.Header
	log    *processLog
	cmd    *exec.Cmd
	exited chan struct{}
	client *http.Client
}

// serve starts a server, and returns once it listens. The end of the test kills it.
func (r *rig) serve(args ...string) *server {
	r.t.Helper()
	s := &server{
		t: r.t, header: http.Header{}, log: &processLog{url: make(chan string, 1)}, exited: make(chan struct{}),
		cmd:    r.command(r.t.Context(), append([]string{"serve"}, args...)...),
		client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience},
	}
	s.cmd.Stdout, s.cmd.Stderr = s.log, s.log
	expect.NoError(r.t, s.cmd.Start())
	go func() {
		_ = s.cmd.Wait()
		close(s.exited)
	}()
	r.t.Cleanup(func() {
		if <-s.exited; r.t.Failed() {
			r.t.Logf("the server's log:\n%s", s.log)
		}
	})
	select {
	case s.url = <-s.log.url:
	case <-s.exited:
		r.t.Fatal("the server ended before it listened")
	case <-time.After(patience):
		r.t.Fatal("the server never listened")
	}
	return s
}

// end sends a signal, and returns the exit code.
func (s *server) end(signal syscall.Signal) int {
	s.t.Helper()
	expect.NoError(s.t, s.cmd.Process.Signal(signal))
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.t.Fatalf("the server outlived the signal %q", signal)
	}
	return s.cmd.ProcessState.ExitCode()
}

func (s *server) shutDown() {
	s.t.Helper()
	expect.Equal(s.t, "exit code after SIGTERM", s.end(syscall.SIGTERM), 0)
}

// open sends a request such as "GET /health". The end of the test closes the body.
func (s *server) open(route, body string, header http.Header) (int, io.Reader) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	expect.NoError(s.t, err)
	request.Header = header.Clone()
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := s.client.Do(request)
	expect.NoError(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return response.StatusCode, response.Body
}

// do requires a status, and returns the body.
func (s *server) do(status int, route, body string) string {
	s.t.Helper()
	got, reader := s.open(route, body, s.header)
	text, err := io.ReadAll(reader)
	expect.NoError(s.t, err)
	if got != status {
		s.t.Fatalf("%s: got %d %s, want %d", route, got, text, status)
	}
	return string(text)
}

// call is do, with the answer decoded.
func call[Answer any](s *server, status int, route, body string) (answer Answer) {
	s.t.Helper()
	expect.NoError(s.t, json.Unmarshal([]byte(s.do(status, route, body)), &answer))
	return answer
}

// create returns the path of a new session.
func (s *server) create(prompt string) string {
	s.t.Helper()
	return "/sessions/" + call[engine.Created](s, 201, "POST /sessions", fmt.Sprintf(`{"prompt":%q}`, prompt)).SessionID
}

// settled waits until a session has no work in hand.
func (s *server) settled(sessionPath string) session.Status {
	s.t.Helper()
	return call[session.Status](s, 200, "GET "+sessionPath+"/status?wait=20s", "")
}

// follow opens a session's event stream, reads up to some text, and returns the rest.
func (s *server) follow(session, until string) io.Reader {
	s.t.Helper()
	header := s.header.Clone()
	header.Set("Accept", "text/event-stream")
	_, stream := s.open("GET "+session+"/events", "", header)
	var seen []byte
	for piece := make([]byte, 4096); !bytes.Contains(seen, []byte(until)); {
		n, err := stream.Read(piece)
		if seen = append(seen, piece[:n]...); err != nil {
			s.t.Fatalf("the stream ended (%v) without %q:\n%s", err, until, seen)
		}
	}
	return stream
}

// held is a reply that streams its text and never ends.
func held(text string) modeltest.Reply { return modeltest.Reply{Text: text, Hold: make(chan struct{})} }
