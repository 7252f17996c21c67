package tools_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/enginetest"
	"github.com/remotetask/remote-task/engine/model/modeltest"
	"github.com/remotetask/remote-task/engine/tools"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest/expect"
)

func (d *desk) instructions() (told []string) {
	for _, message := range enginetest.Logged[*events.ContextInjected](d.Rig, d.id) {
		if message.Kind == "instructions" {
			told = append(told, message.Content)
		}
	}
	return told
}

func TestInstructionsComeOnceFromTheProjectRootDown(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{options: func(o *engine.Options) { o.DefaultCwd = filepath.Join(o.DefaultCwd, "repo/a/b") }})
	d.put("AGENTS.md", "UNWANTED", "repo/.git", "", "repo/AGENTS.md", "\uFEFFroot\r\nrules\r\n", "repo/CLAUDE.md", "UNWANTED",
		"repo/a/CLAUDE.md", "middle", "repo/docs/rules", "near")
	expect.NoError(d.t, os.Mkdir(d.path("repo/a/b"), 0o700))
	d.link("repo/a/b/AGENTS.md", "../../docs/rules")
	d.start(engine.CreateRequest{})
	d.Restart()
	d.Prompt(d.id, "again")
	d.Wait(d.id)
	if told := d.instructions(); len(told) != 1 || !fitsOutline(told[0], "…:\n\nroot\nrules\n\n…middle…near") || strings.Contains(told[0], "UNWANTED") {
		t.Errorf("told: %q", told)
	}

	d.put("repo/AGENTS.md", strings.Repeat("字", 100_000))
	d.start(engine.CreateRequest{})
	if told := d.instructions()[0]; len(told) > 33_000 || !fitsOutline(told, "…字\n[The rest of this file is cut.]…middle…near") {
		t.Errorf("told %d bytes: %.200q", len(told), told)
	}
}

func TestInstructionsReturnAfterCompaction(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put("AGENTS.md", "Use tabs.")
	d.Model.Respond(func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "ok"} })
	d.Model.SetWindow(8000)
	d.start(engine.CreateRequest{})
	for range 8 {
		d.Prompt(d.id, strings.Repeat("word ", 1000))
		d.Wait(d.id)
	}
	requests := d.Model.Requests()
	sent := slices.ContainsFunc(requests[len(requests)-1].Messages, func(m modeltest.Message) bool { return strings.Contains(m.Content, "Use tabs.") })
	if !sent || len(d.instructions()) < 2 {
		t.Errorf("the instructions did not return:\n%s", d.Dump(d.id))
	}
}

func TestInstructionsLeakNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{tools: func(r *enginetest.Rig, c *tools.Config) { c.Protected = []string{r.Cwd + "/token"} }})
	outside, path := filepath.Join(t.TempDir(), "file"), d.path("AGENTS.md")
	d.put("token", "secret", outside, "secret")
	for name, create := range map[string]func() error{
		"a link out of the project": func() error { return os.Symlink(outside, path) },
		"a link to the token":       func() error { return os.Symlink("token", path) },
		"a hard link to the token":  func() error { return os.Link(d.path("token"), path) },
		"a FIFO":                    func() error { return syscall.Mkfifo(path, 0o600) },
	} {
		expect.NoError(d.t, create())
		d.start(engine.CreateRequest{Permissions: events.FullAccess})
		if told := d.instructions(); len(told) > 0 {
			t.Errorf("%s: told %q", name, told)
		}
		expect.NoError(d.t, os.Remove(path))
	}
}

func TestInstructionsAreReadAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("用制表符\r\nrules\r\n")
	expect.NoError(t, err)
	for name, content := range map[string]string{"agents.md": "用制表符\nrules", "Claude.MD": "用制表符\nrules", "AGENTS.md": utf16} {
		d := newDesk(t, deskConfig{})
		d.put(name, content)
		d.start(engine.CreateRequest{})
		expect.Contains(t, strings.Join(d.instructions(), ""), name+":\n\n用制表符\nrules")
	}
}

func TestInstructionsIncludeFilesOfTheProject(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{tools: func(r *enginetest.Rig, c *tools.Config) { c.Protected = []string{r.Cwd + "/token"} }})
	outside := filepath.Join(t.TempDir(), "file.md")
	d.put(outside, "UNWANTED", "token", "UNWANTED", "rules/style.md", "Use tabs. @more.md @../CLAUDE.md", "rules/more.md", "Be brief.",
		"CLAUDE.md", "See @rules/style.md. Ask @someone.\n@"+outside+" @link.md @token @1.md")
	d.link("link.md", outside)
	for i := 1; i <= 5; i++ {
		d.put(fmt.Sprint(i, ".md"), fmt.Sprintf("level %d @%d.md", i, i+1))
	}
	d.put("6.md", "UNWANTED")
	d.start(engine.CreateRequest{Permissions: events.FullAccess})
	told := d.instructions()[0]
	if !fitsOutline(told, "…Use tabs.…Be brief.…[@link.md is not included…level 5…too deep…") || strings.Contains(told, "UNWANTED") {
		t.Errorf("told: %s", told)
	}
	expect.Equal(t, "times that a file in a loop is sent", strings.Count(told, "Ask @someone"), 1)
}

func TestAFoldersInstructionsComeOnceWhenAToolTouchesIt(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put(".gitignore", "built/", "billing/AGENTS.md", "Use cents.", "billing/tax/agents.md", "Round up.", "billing/tax/sum.py", "", "billing/a.py", "",
		"shop/AGENTS.md", "No carts.", "shop/a.py", "", "other/AGENTS.md", "UNWANTED",
		"built/AGENTS.md", "UNWANTED", "built/a.py", "", "node_modules/x/AGENTS.md", "UNWANTED")
	d.start(engine.CreateRequest{Permissions: events.FullAccess})
	read := func(path string) modeltest.Call {
		return modeltest.Call{Name: "read", Arguments: `{"file_path":"` + path + `"}`}
	}
	d.step(read("billing/tax/sum.py"), read("billing/a.py"), read("built/a.py"), read("node_modules/x/AGENTS.md"))
	requests := d.Model.Requests()
	expect.Contains(t, requests[len(requests)-1].Last().Content, "Round up.")
	d.Restart()
	d.step(read("billing/a.py"), modeltest.Call{Name: "bash", Arguments: `{"command":"cd shop && cat a.py"}`})
	if told := d.instructions(); len(told) != 3 || !fitsOutline(strings.Join(told, ""), "…Use cents.…Round up.…No carts.") {
		t.Errorf("told: %q", told)
	}
}

func TestAnIncludedFileComesOnce(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put("CLAUDE.md", "Use tabs. @billing/AGENTS.md @shop/style.md", "billing/AGENTS.md", "Use cents.", "billing/a.py", "",
		"shop/style.md", "Be brief.", "shop/CLAUDE.md", "No carts. @../CLAUDE.md @style.md", "shop/a.py", "")
	d.start(engine.CreateRequest{})
	d.Restart()
	d.step(readCall("billing/a.py"), readCall("shop/a.py"))
	told := strings.Join(d.instructions(), "")
	for _, rule := range []string{"Use tabs.", "Use cents.", "Be brief.", "No carts."} {
		expect.Equal(t, "copies of "+rule, strings.Count(told, rule), 1)
	}
}

func TestAFoldersInstructionsComeWholeAfterAnIncludeCutThem(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put("AGENTS.md", "@long.md @billing/AGENTS.md", "long.md", strings.Repeat("x", 32_000), "billing/AGENTS.md", "Use cents.", "billing/a.py", "")
	d.start(engine.CreateRequest{})
	d.step(readCall("billing/a.py"))
	expect.Equal(t, "copies", strings.Count(strings.Join(d.instructions(), ""), "Use cents."), 1)
}

func TestInstructionsInAnotherEncodingAreMarked(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put("AGENTS.md", "Use tabs. \xbf\xe2\xb4\xe6", "shop/AGENTS.md", "Look out for \uFFFD.")
	d.start(engine.CreateRequest{})
	d.step(readCall("shop/AGENTS.md"))
	if told := d.instructions(); len(told) != 2 || !fitsOutline(told[0], "…Use tabs.…is not UTF-8…") || strings.Contains(told[1], "UTF-8") {
		t.Errorf("told: %q", told)
	}
}

func TestAGlobPatternAndAQuotedPathTouchTheirFolders(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put("billing/AGENTS.md", "Use cents.", "my shop/AGENTS.md", "No carts.", "my shop/a.py", "", "other/AGENTS.md", "UNWANTED")
	d.start(engine.CreateRequest{Permissions: events.FullAccess})
	d.step(toolCall("glob", "pattern", "billing/**/*.py"), toolCall("grep", "pattern", "other/.*"), toolCall("bash", "command", `cat "my shop/a.py"`))
	if told := d.instructions(); len(told) != 2 || !fitsOutline(strings.Join(told, ""), "…Use cents.…No carts.") {
		t.Errorf("told: %q", told)
	}
}
