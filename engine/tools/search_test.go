package tools_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events/eventstest/expect"
)

func TestGlob(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put("z.go", "", "a/b.go", "", "a/c/d.go", "", "a/e.ts", "", ".git/f.go", "", ".hidden/g.ts", "")
	d.link("a/up", "..")
	for i := range 120 {
		d.put(fmt.Sprintf("many/%03d.txt", i), "")
	}
	d.expect(
		gives(toolCall("glob", "pattern", "*.go"), "z.go\na/b.go\na/c/d.go\n[Files: 3.]"),
		gives(toolCall("glob", "pattern", "./*"), "z.go\n[Files: 1.]"),
		gives(toolCall("glob", "pattern", "a/*.{go,ts}"), "a/b.go\na/e.ts\n[Files: 2.]"),
		gives(toolCall("glob", "pattern", "**/*.ts"), ".hidden/g.ts\na/e.ts\n[Files: 2.]"),
		gives(toolCall("glob", "pattern", "*/*.go", "path", "a"), "a/c/d.go\n[Files: 1.]"),
		gives(toolCall("glob", "pattern", d.path("a/**/d.go")), "a/c/d.go\n[Files: 1.]"),
		gives(toolCall("glob", "pattern", "*.txt"), "many/000.txt\n…many/099.txt\n[Files: 120. These are the first 100…"),
		gives(toolCall("glob", "pattern", "*.rs"), "[Files: 0.]"),
		fails(toolCall("glob", "pattern", "[a"), "not a valid glob"),
		fails(toolCall("glob", "pattern", strings.Repeat("{a,b}", 30)), "at most 6"),
		fails(toolCall("glob", "pattern", "*", "path", "z.go"), "not a directory"),
	)
}

func TestGlobSkipsWhatGitIgnores(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put(".gitignore", "node_modules/\n*.log\n", "docs/deep/er/guide.md", "", "run.log", "")
	for i := range 120 {
		d.put(fmt.Sprintf("node_modules/p%03d/README.md", i), "")
	}
	d.expect(
		gives(toolCall("glob", "pattern", "**/*.md"),
			"docs/deep/er/guide.md\n[Files: 1.]\n[Left out, as git ignores them: node_modules/. To search them, set include_ignored.]"),
		gives(toolCall("glob", "pattern", "./*.log"), "[Files: 0.]\n[Left out, as git ignores them: run.log. To…"),
		gives(toolCall("glob", "pattern", "*.log", "include_ignored", true), "run.log\n[Files: 1.]"),
		gives(toolCall("glob", "pattern", "node_modules/p007/*"), "node_modules/p007/README.md\n[Files: 1.]"),
		gives(toolCall("glob", "pattern", "*.md", "path", "node_modules"), "…[Files: 120.…"),
	)
}

func TestASearchFindsTrackedFilesThatAPatternMatches(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put(".gitignore", "dist/\n", "dist/kept.md", "", "dist/built.md", "")
	git := exec.Command("sh", "-c", "git init -q && git add -f dist/kept.md")
	git.Dir, git.Env = d.Cwd, []string{"PATH=" + os.Getenv("PATH")}
	expect.NoError(t, git.Run())
	d.expect(gives(toolCall("glob", "pattern", "*.md"), "dist/kept.md\n[Files: 1.]\n[Left out, as git ignores them: dist/built.md. To…"))
}

func TestGrep(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put("a.go", "\uFEFFneedle\r\nhay\r\nNeedle\r\n", "sub/b.txt", "needle", "binary", "needle\x00", "many", numberedLines(300),
		"long", strings.Repeat("字", 9000)+"pin"+strings.Repeat("字", 9000)+"pin\npin")
	expect.NoError(d.t, syscall.Mkfifo(d.path("fifo"), 0o600))
	d.expect(
		gives(toolCall("grep", "pattern", "^needle$"), "a.go:1: needle\nsub/b.txt:1: needle\n[Matches: 2.]"),
		gives(toolCall("grep", "pattern", "(?i)needle", "include", "*.go"), "a.go:1: needle\na.go:3: Needle\n[Matches: 2.]"),
		gives(toolCall("grep", "pattern", "needle", "path", "sub/b.txt"), "sub/b.txt:1: needle\n[Matches: 1.]"),
		gives(toolCall("grep", "pattern", "^line"), "…many:250: line 250\n[There are more than these 250 matches…"),
		gives(toolCall("grep", "pattern", "pin"), "long:1: 字…字pin字…字 [part of a long line]\nlong:2: pin\n[Matches: 2.]"),
		gives(toolCall("grep", "pattern", "needle", "include", "*.go,*.txt"), "[Matches: 0, because no file matches include.…"),
		gives(toolCall("grep", "pattern", "needle", "include", "!*.go"), "[Matches: 0, because no file matches include.…"),
		gives(toolCall("grep", "pattern", "thimble", "include", "*.go"), "[Matches: 0.]"),
		fails(toolCall("grep", "pattern", "("), "missing closing )"),
		fails(toolCall("grep", "pattern", "a", "path", "fifo"), "not a regular file"),
	)
}

func TestGrepGoesThroughFilesOfAnySize(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put("across", strings.Repeat("\n", 1<<20-3)+"needle\n", "after", strings.Repeat("hay\n", 300_000)+"needle", "binary", "hay\x00", "empty", "")
	d.expect(
		gives(toolCall("grep", "pattern", "needle"), "across:1048574: needle\nafter:300001: needle\n[Matches: 2.]"),
		fails(toolCall("grep", "pattern", "needle", "path", "binary"), "not UTF-8 text"),
	)
}

func TestASearchStopsAtFoldersThatNoPathCanName(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{})
	d.put("near", "needle")
	root, err := os.OpenRoot(d.Cwd)
	expect.NoError(t, err)
	defer root.Close()
	far := strings.Repeat(strings.Repeat("d", 200)+"/", 21)
	expect.NoError(t, root.MkdirAll(far, 0o700))
	expect.NoError(t, root.WriteFile(far+"far", []byte("needle"), 0o600))
	d.expect(gives(toolCall("grep", "pattern", "needle"), "near:1: needle\n[Matches: 1.]"))
}

func TestGrepSkipsWhatGitIgnores(t *testing.T) {
	t.Parallel()
	d := newDesk(t, deskConfig{options: func(o *engine.Options) { o.DefaultCwd = filepath.Join(o.DefaultCwd, "app") }})
	d.put(".gitignore", "\uFEFF*.log\r\n# a comment\r\n\r\n!keep.log\r\nbuild/\r\n", ".git/info/exclude", "private\n", "app/sub/.gitignore", "/local\n")
	for _, name := range []string{"a.log", "keep.log", "build/out", "private", "local", "sub/local", "sub/b.log", "sub/deep/local", "nested/.git/HEAD", "nested/c.log"} {
		d.put("app/"+name, "x")
	}
	d.expect(
		gives(toolCall("grep", "pattern", "^x"), "keep.log:1: x\nlocal:1: x\nnested/c.log:1: x\nsub/deep/local:1: x\n[Matches: 4.]\n"+
			"[Left out, as git ignores them: a.log, build/, private and 2 more. To search them, set include_ignored.]"),
		gives(toolCall("grep", "pattern", "^x", "include_ignored", true), "a.log:1: x\nbuild/out:1: x\n…[Matches: 9.]"),
		gives(toolCall("grep", "pattern", "^x", "path", "sub"), "sub/deep/local:1: x\n[Matches: 1.]\n[Left out…"),
		gives(toolCall("grep", "pattern", "^x", "path", "build"), "build/out:1: x\n[Matches: 1.]"),
	)
}
