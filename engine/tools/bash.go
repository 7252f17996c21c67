package tools

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/tools/internal/sandbox"
	"github.com/remotetask/remote-task/engine/tools/internal/spill"
	"github.com/remotetask/remote-task/events"
)

//go:embed bash.md
var bashDescription string

const bashSchema = `{"type":"object","required":["command"],"properties":{
"command":{"type":"string","minLength":1},
"description":{"type":"string"},
"timeoutMs":{"type":"number","minimum":1},
"workdir":{"type":"string"},
"sandbox_permissions":{"type":"string","enum":["read-only","workspace-write","danger-full-access"]},
"justification":{"type":"string"}}}`

const (
	defaultCommandTime = time.Minute
	maxCommandTime     = 10 * time.Minute
	// maxCommandBytes is Linux's limit on one argument.
	maxCommandBytes = 128<<10 - 1
)

type bashArguments struct {
	Command       string             `json:"command"`
	TimeoutMs     float64            `json:"timeoutMs"`
	Workdir       string             `json:"workdir"`
	Permissions   events.Permissions `json:"sandbox_permissions"`
	Justification string             `json:"justification"`
}

func (a bashArguments) timeout() time.Duration {
	if a.TimeoutMs <= 0 {
		return defaultCommandTime
	}
	return time.Duration(min(a.TimeoutMs, float64(maxCommandTime.Milliseconds()))) * time.Millisecond
}

// shell is the bash tool.
type shell struct {
	config Config
	// unavailable is why this machine can't confine commands.
	unavailable error
	// hidden and writable are resolved once, so that no command can redirect them with a symlink.
	hidden, writable []string
	scratch          *scratchSpace
	goProxy          func() string
}

func newShell(config Config) *shell {
	s := &shell{config: config, unavailable: sandbox.Available(), scratch: newScratchSpace(config.DataDir)}
	s.goProxy = sync.OnceValue(s.findGoProxy)
	for _, path := range append([]string{config.DataDir}, config.Protected...) {
		if path != "" {
			// If the path is a symlink, replacing it would be as good as writing to its target.
			s.hidden = append(s.hidden, physicalPath(path), filepath.Join(physicalPath(filepath.Dir(path)), filepath.Base(path)))
		}
	}
	for _, path := range config.Writable {
		s.writable = append(s.writable, physicalPath(path))
	}
	return s
}

func (s *shell) tool() *engine.Tool {
	return &engine.Tool{
		Name:          "bash",
		Description:   bashDescription,
		Schema:        json.RawMessage(bashSchema),
		Run:           engine.Typed(s.run),
		NeedsApproval: s.needsApproval,
	}
}

// release removes a session's private folder, in the background.
func (s *shell) release(sessionID string) { s.scratch.release(sessionID) }

// close removes every private folder, once the commands that use it have ended.
func (s *shell) close() { s.scratch.close() }

func (s *shell) needsApproval(call engine.Call) string {
	var arguments bashArguments
	if json.Unmarshal(call.Arguments, &arguments) != nil {
		// Run refuses the same arguments.
		return ""
	}
	return s.clearance(&call.Session.Settings, arguments).reason
}

func (s *shell) run(ctx context.Context, call engine.Call, arguments bashArguments) (engine.Result, error) {
	settings := &call.Session.Settings
	cleared := s.clearance(settings, arguments)
	if cleared.reason != "" && !call.Approved {
		return engine.Result{}, fmt.Errorf("not run, because it needs approval: %s", cleared.reason)
	}
	command, err := s.command(settings.Cwd, arguments)
	if err != nil {
		return engine.Result{}, err
	}
	if cleared.confined {
		private, done, err := s.scratch.use(cmp.Or(call.Session.Principal, call.Session.ID))
		if err != nil {
			return engine.Result{}, fmt.Errorf("make the session's temp folder: %w", err)
		}
		defer done()
		command.Policy = s.policy(settings, cleared.level, private)
		command.Env = append(command.Env, s.cacheVariables(private)...)
	}
	output := spill.NewWriter(s.config.DataDir, call.Session.ID)
	command.Output = output
	limited, cancel := context.WithTimeout(ctx, arguments.timeout())
	defer cancel()
	code, err := sandbox.Run(limited, command)
	text := output.Finish()
	switch {
	case err != nil && ctx.Err() != nil:
		return engine.Result{}, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return engine.Result{Content: withFooter(text, fmt.Sprintf("[timed out after %s, and was killed]", arguments.timeout())), IsError: true}, nil
	case err != nil:
		return engine.Result{Content: withFooter(text, "Error: "+err.Error()), IsError: true}, nil
	case code != 0:
		if cleared.confined && strings.Contains(strings.ToLower(text), "permission denied") {
			text = withFooter(text, fmt.Sprintf("[the command was confined to %s; see sandbox_permissions]", cleared.level))
		}
		text = withFooter(text, fmt.Sprintf("[exit code: %d]", code))
	case text == "":
		text = "(no output)"
	}
	return engine.Result{Content: text}, nil
}

func (s *shell) command(cwd string, arguments bashArguments) (sandbox.Command, error) {
	switch {
	case len(arguments.Command) > maxCommandBytes:
		return sandbox.Command{}, errors.New("the command is over 128 KB; write it to a file and run that")
	case strings.ContainsRune(arguments.Command, 0):
		return sandbox.Command{}, errors.New("the command has a NUL character")
	}
	dir := arguments.Workdir
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(cwd, dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return sandbox.Command{}, fmt.Errorf("the working directory %s is not a folder", dir)
	}
	bash, err := exec.LookPath("bash")
	if err != nil {
		return sandbox.Command{}, err
	}
	return sandbox.Command{Args: []string{bash, "-c", "--", arguments.Command}, Dir: dir, Env: append(s.environment(), "PWD="+dir)}, nil
}

func withFooter(text, footer string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + footer
}
