//go:build browser

package browser_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/remotetask/remote-task/engine/model/modeltest"
	"github.com/remotetask/remote-task/events/eventstest"
	"github.com/remotetask/remote-task/events/eventstest/expect"
	"github.com/remotetask/remote-task/http/client"
)

// buildDir holds the program, and goes when the tests end.
var buildDir string

// buildProgram builds remote-task as it is shipped, and returns its path.
var buildProgram = sync.OnceValues(func() (string, error) {
	program := filepath.Join(buildDir, "remote-task")
	build := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", program, "github.com/remotetask/remote-task/cmd/remote-task")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return program, nil
})

// binaryRig is "remote-task serve" with a scripted model, and a tab to look at it.
type binaryRig struct {
	*tab
	model     *modeltest.Server
	api       *client.Client
	tokenFile string
}

// newBinaryRig takes the server's token, or "" for none.
func newBinaryRig(t *testing.T, token string) *binaryRig {
	t.Helper()
	return newBinaryRigSpeaking(t, token, "chat")
}

// newBinaryRigSpeaking also takes the provider's protocol.
func newBinaryRigSpeaking(t *testing.T, token, protocol string) *binaryRig {
	t.Helper()
	program, err := buildProgram()
	expect.NoError(t, err)
	eventstest.AvoidMidnight()
	home := t.TempDir()
	r := &binaryRig{model: modeltest.New(t), tokenFile: filepath.Join(home, "token")}
	config := filepath.Join(home, "config.yaml")
	settings := fmt.Sprintf("defaultProvider: test\nproviders: {test: {api: %s, baseUrl: %q, models: [{id: small}]}}\n", protocol, r.model.URL)
	expect.NoError(t, os.WriteFile(config, []byte(settings), 0o600))

	serve := exec.CommandContext(t.Context(), program, "serve", "--config", config, "--listen", "127.0.0.1:0")
	serve.Dir = t.TempDir()
	serve.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	if token != "" {
		r.setToken(t, token)
		serve.Env = append(serve.Env, "REMOTE_TASK_AUTH_TOKEN_FILE="+r.tokenFile)
	}
	url := startServer(t, serve)
	r.api, err = client.New(url, client.Options{Token: token})
	expect.NoError(t, err)
	r.tab = newTab(t, url+"/ui/")
	// The server is killed before the tab is closed.
	r.expected = []string{"net::ERR_"}
	return r
}

var listening = regexp.MustCompile(`listening url=(http://\S+) `)

// startServer returns the server's URL once it listens.
func startServer(t *testing.T, serve *exec.Cmd) string {
	t.Helper()
	log, err := serve.StderrPipe()
	expect.NoError(t, err)
	expect.NoError(t, serve.Start())
	url, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(io.TeeReader(log, t.Output())); lines.Scan(); {
			if match := listening.FindStringSubmatch(lines.Text()); match != nil {
				url <- match[1]
			}
		}
	}()
	t.Cleanup(func() {
		<-ended
		_ = serve.Wait()
	})
	select {
	case found := <-url:
		return found
	case <-ended:
	case <-time.After(patience):
	}
	t.Fatal("the server never listened")
	return ""
}

func (r *binaryRig) setToken(t *testing.T, token string) {
	t.Helper()
	expect.NoError(t, os.WriteFile(r.tokenFile+".new", []byte(token), 0o600))
	expect.NoError(t, os.Rename(r.tokenFile+".new", r.tokenFile))
}

// openSession creates a session, opens its page, and returns its id.
func (r *binaryRig) openSession(request client.CreateRequest) string {
	r.t.Helper()
	request.Memory = new(false)
	created, err := r.api.Create(r.t.Context(), request)
	expect.NoError(r.t, err)
	r.open("sessions/" + created.SessionID)
	return created.SessionID
}

// logged returns the data of a session's events of one type.
func (r *binaryRig) logged(id, eventType string) (all []string) {
	r.t.Helper()
	for event, err := range r.api.Events(r.t.Context(), id, 0) {
		expect.NoError(r.t, err)
		if event.Type == eventType {
			all = append(all, string(event.Data))
		}
	}
	return all
}
