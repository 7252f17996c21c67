package memory

import (
	"crypto/sha1"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/remotetask/remote-task/engine/enginetest"
	"github.com/remotetask/remote-task/engine/model/modeltest"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest/expect"
	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/memory/internal/store"
)

// mirrorRig is a rig with files. path is its workspace's MEMORY.md.
type mirrorRig struct {
	*rig
	dir, path string
	// whileDown runs in the next restart, between the two engines.
	whileDown func()
}

func newMirrorRig(t testing.TB) *mirrorRig {
	t.Helper()
	r := &mirrorRig{dir: filepath.Join(t.TempDir(), "memory")}
	r.rig = newRig(t, setup{config: func(c *Config, _ *enginetest.Rig) {
		if c.Dir = r.dir; r.whileDown != nil {
			r.whileDown()
		}
	}})
	r.path = r.folder(r.workspace).notes
	return r
}

func (r *mirrorRig) folder(stream string) *folder {
	f, err := r.memory.mirror.folder(stream)
	expect.NoError(r.t, err)
	return f
}

// shown returns the file once what is due has been written.
func (r *mirrorRig) shown() string {
	r.t.Helper()
	r.memory.mirror.flush()
	content, err := os.ReadFile(r.path)
	expect.NoError(r.t, err)
	return string(content)
}

func (r *mirrorRig) save(text string) {
	r.t.Helper()
	expect.NoError(r.t, os.WriteFile(r.path, []byte(text), 0o600))
}

// everything returns all the files' text, and checks that they are private.
func (r *mirrorRig) everything() (all string) {
	r.t.Helper()
	expect.NoError(r.t, filepath.Walk(r.dir, func(path string, info fs.FileInfo, err error) error {
		expect.NoError(r.t, err)
		expect.Equal(r.t, "others' access to "+path, info.Mode().Perm()&0o077, 0)
		content, _ := os.ReadFile(path)
		all += string(content)
		return nil
	}))
	return all
}

func (r *mirrorRig) entry(content string) store.Entry {
	r.t.Helper()
	same, err := r.memory.store.SameEntries(r.workspace, content)
	if err != nil || len(same) == 0 {
		r.t.Fatalf("no entry says %q: %v", content, err)
	}
	return same[0]
}

func withoutNote(file, text string) string {
	return regexp.MustCompile(`(?m)^- .* · `+regexp.QuoteMeta(text)+`\n`).ReplaceAllString(file, "")
}

func TestMirrorIsWrittenByClose(t *testing.T) {
	r := newMirrorRig(t)
	const awkward = "steps:\n- 2025-01-01 10:00 · one\r\n\n# two <b>"
	r.add(r.workspace, "todo", awkward)
	r.add("", "fact", "likes tea")
	r.stop(r.open(r.workspace, "<port 8080>"))
	r.memory.Close()

	workspace, err := r.Engine.Workspace(r.workspace)
	expect.NoError(t, err)
	sum := sha1.Sum([]byte(workspace.Path))
	own := fmt.Sprintf("workspaces/%s-%x/", filepath.Base(workspace.Path), sum[:4])
	for path, want := range map[string]string{
		"MEMORY.md":       `(?m)^- \d{4}-\d\d-\d\d 12:00 · likes tea$`,
		own + "MEMORY.md": `(?s)· steps:.*· port 8080\n\n<!-- revision 4,`,
		own + "journal/" + r.Now().UTC().Format(time.DateOnly) + ".md": `- Summary: A talk.\n- New fact: port 8080\n`,
	} {
		if content, err := os.ReadFile(filepath.Join(r.dir, path)); !regexp.MustCompile(want).Match(content) {
			t.Errorf("%s: %v\n%s", path, err, content)
		}
	}
	r.everything()

	r.save("\ufeff" + strings.ReplaceAll(r.shown(), "\n", " \r\n"))
	r.Restart()
	expect.Equal(t, "entries", r.live(r.workspace), "port 8080; "+awkward)
	expect.Equal(t, "events after a save that changed nothing", len(r.Events(r.workspace)), 4)
}

func TestMirrorEditsAreRecalled(t *testing.T) {
	r := newMirrorRig(t)
	r.add(r.workspace, "fact", "CI is slow")
	old := r.add(r.workspace, "decision", "We use MySQL", "db")
	r.add(r.workspace, "todo", "rename the api")
	edited := strings.NewReplacer("MySQL", "PostgreSQL", "the api", "the API").Replace(withoutNote(r.shown(), "CI is slow"))
	r.save(edited + "Deploys are on Monday\n- 2024-05-06 07:08 · token: abcd1234efgh\n")

	told := strings.Join(r.recalls(r.open(r.workspace, "hello")), "")
	expect.Equal(t, "recalled the edits", strings.Contains(told, "PostgreSQL") && strings.Contains(told, "Monday") && !strings.Contains(told, "MySQL"), true)
	expect.Equal(t, "entries", r.live(r.workspace), "Deploys are on Monday; We use PostgreSQL; rename the API; token: [redacted]")
	changed := r.entry("We use PostgreSQL")
	expect.Equal(t, "the changed line", fmt.Sprintf("%s %v %s", changed.Kind, changed.Tags, changed.Source), "decision [db] file")
	expect.Equal(t, "what superseded "+old, r.entry("We use MySQL").SupersededBy, changed.ID)
	expect.Equal(t, "the recased line's kind", r.entry("rename the API").Kind, "todo")
	expect.Equal(t, "the removed line", r.entry("CI is slow").State, store.Forgotten)
	expect.Equal(t, "the dated line", strings.Contains(r.shown(), `- 2024-05-06 07:08 · token: \[redacted]`), true)
}

func TestMirrorEditsReachEveryReader(t *testing.T) {
	r := newMirrorRig(t)
	id := r.add(r.workspace, "fact", "CI is slow")
	session := r.open(r.workspace, "hello")

	// The edit comes after this turn's recall.
	edited := make(chan struct{})
	r.Model.Enqueue(modeltest.Reply{Hold: edited, Calls: []modeltest.Call{{Name: "memory_search", Arguments: `{"query":"deploys"}`}}})
	r.Prompt(session, "<Lunch is at two|Lunch is at one>")
	r.Model.Await(2)
	r.save(r.shown() + "Deploys are on Monday\n")
	close(edited)
	expect.Equal(t, "the search found it", strings.Contains(r.Model.Await(3).Last().Content, "Monday"), true)
	r.Wait(session)

	r.save(r.shown() + "Lunch is at one\n")
	r.stop(session)
	expect.Equal(t, "entries after distilling", r.live(r.workspace), "CI is slow; Deploys are on Monday; Lunch is at two")

	r.save(withoutNote(r.shown(), "CI is slow"))
	_, err := r.memory.Trace(t.Context(), Scope{Workspace: r.workspace}, id)
	expect.Equal(t, "tracing a removed line", fmt.Sprint(err), noEntry(id).Error())
}

func TestMirrorSeesAnEditOfTheSameSize(t *testing.T) {
	r := newMirrorRig(t)
	r.add(r.workspace, "fact", "port 1")
	for port := 2; port < 6; port++ {
		r.save(strings.Replace(r.shown(), fmt.Sprint("port ", port-1), fmt.Sprint("port ", port), 1))
		expect.Equal(t, "entries", r.live(r.workspace), fmt.Sprint("port ", port))
	}
}

func TestMirrorStaleSave(t *testing.T) {
	r := newMirrorRig(t)
	gone, again := r.add(r.workspace, "fact", "forgotten since"), r.add(r.workspace, "fact", "added again")
	r.add(r.workspace, "fact", "removed by hand")
	stale := withoutNote(withoutNote(r.shown(), "removed by hand"), "added again") + "- typed\n"
	expect.NoError(t, r.memory.Forget(t.Context(), Scope{Workspace: r.workspace}, gone))
	expect.NoError(t, r.memory.Forget(t.Context(), Scope{Workspace: r.workspace}, again))
	r.add(r.workspace, "fact", "added again")
	r.add(r.workspace, "fact", "newer")
	r.shown()

	r.save(stale)
	expect.Equal(t, "after the save", r.live(r.workspace), "added again; newer; typed")
	expect.NoError(t, r.memory.Forget(t.Context(), Scope{Workspace: r.workspace}, r.entry("typed").ID))
	r.shown()
	r.save(stale)
	expect.Equal(t, "after the same save again", r.live(r.workspace), "added again; newer")
	r.save(r.shown() + "- typed\n")
	expect.Equal(t, "after typing it into a current file", r.live(r.workspace), "added again; newer; typed")
}

func TestMirrorWithoutItsRevisionForgetsNothing(t *testing.T) {
	r := newMirrorRig(t)
	r.add(r.workspace, "fact", "kept")
	expect.NoError(t, r.memory.Forget(t.Context(), Scope{Workspace: r.workspace}, r.add(r.workspace, "fact", "gone")))
	whole := r.shown()
	for _, text := range []string{"", " \n", whole[:strings.Index(whole, "\n- ")], "- gone\n", "<!-- revision 2, hash 00000000, notes 1 -->", "<!-- revision 99, hash 00000000, notes 1 -->"} {
		r.save(text)
		expect.Equal(t, fmt.Sprintf("entries after %q", text), r.live(r.workspace), "kept")
		expect.Equal(t, "the file", r.shown(), whole)
	}
	expect.NoError(t, os.Remove(r.path))
	expect.Equal(t, "entries without a file", r.live(r.workspace), "kept")
	expect.Equal(t, "the file", r.shown(), whole)
	r.save("- new\n")
	expect.Equal(t, "entries", r.live(r.workspace), "kept; new")
	r.save(withoutNote(withoutNote(r.shown(), "kept"), "new"))
	expect.Equal(t, "entries after removing every note", r.live(r.workspace), "")
}

func TestMirrorLeavesABrokenFileAlone(t *testing.T) {
	r := newMirrorRig(t)
	for _, fault := range []string{"- caf\xe9", "- 2025-02-30 10:00 · when", "- " + strings.Repeat("x", maxContent+1)} {
		good := r.shown()
		r.save(good + "- fine\n" + fault)
		r.add(r.workspace, "fact", fmt.Sprint("meanwhile ", len(fault)))
		expect.Equal(t, "the file is the person's", r.shown() == good+"- fine\n"+fault, true)
		expect.Equal(t, "part of it was taken", strings.Contains(r.live(r.workspace), "fine"), false)
		if err := r.memory.rewriteFiles(); err == nil || !strings.Contains(err.Error(), r.path+": line ") {
			t.Errorf("rewriteFiles gave %v", err)
		}
		r.save(good)
		r.live(r.workspace)
		expect.Equal(t, "the mended file caught up", strings.Contains(r.shown(), fmt.Sprint("meanwhile ", len(fault))), true)
	}
}

func TestMirrorLosesNothingToAnotherEncoding(t *testing.T) {
	r := newMirrorRig(t)
	r.add(r.workspace, "fact", "Ship the café")
	r.add(r.workspace, "fact", "部署")
	good, notes := r.shown(), r.live(r.workspace)
	for _, changes := range [][]string{{"·", "Â·", "é", "Ã©"}, {"·", "?", "é", "?"}, {"·", ""}, {"部署", "??"}, {"é", "\ufffd"}, {"é", "Ã©"}, {"部署", "éƒ¨ç½²"}} {
		garbled := strings.NewReplacer(changes...).Replace(good) + "- typed\n"
		r.save(garbled)
		expect.Equal(t, "entries", r.live(r.workspace), notes)
		expect.Equal(t, "the file", r.shown(), garbled)
		expect.Contains(t, r.folder(r.workspace).failure, "an encoding other than UTF-8")
	}
	r.save(strings.NewReplacer("café", "cafe?", "部署", "部署?").Replace(good))
	expect.Equal(t, "entries after a real edit", r.live(r.workspace), "Ship the cafe?; 部署?")
}

func TestMirrorIsRepairedAtStart(t *testing.T) {
	r := newMirrorRig(t)
	r.stop(r.open(r.workspace, "<kept> <dropped>"))
	before, journal := r.shown(), filepath.Join(filepath.Dir(r.path), journalDir)
	r.whileDown = func() {
		r.save(withoutNote(before, "dropped") + "- while down\n")
		expect.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(r.path), asideFile), []byte(before+"- displaced\n"), 0o600))
		expect.NoError(t, os.RemoveAll(journal))
	}
	r.Restart()
	r.memory.Close()
	days, err := filepath.Glob(filepath.Join(journal, "*"))
	expect.NoError(t, err)
	expect.Equal(t, "journals", len(days), 1)
	expect.Equal(t, "a file has the forgotten note", strings.Contains(r.everything(), "dropped"), false)
	expect.Equal(t, "entries", r.live(r.workspace), "displaced; kept; while down")
}

func TestMirrorLosesNoSaveWhileItWrites(t *testing.T) {
	r := newMirrorRig(t)
	r.shown()
	const saves = 30
	var writers sync.WaitGroup
	writers.Go(func() {
		for i := range saves {
			if _, err := r.memory.Add(t.Context(), Scope{Workspace: r.workspace}, Note{Kind: "fact", Content: fmt.Sprint("api ", i)}); err != nil {
				t.Error(err)
			}
			r.memory.mirror.flush()
		}
	})
	for i := range saves {
		content, err := os.ReadFile(r.path)
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(r.path+".new", fmt.Appendf(content, "- typed %d\n", i), 0o600))
		expect.NoError(t, os.Rename(r.path+".new", r.path))
		expect.Equal(t, "typed notes", strings.Count(r.live(r.workspace), "typed"), i+1)
	}
	writers.Wait()
	expect.Equal(t, "notes in the file", strings.Count(r.shown(), "\n- "), 2*saves)
}

func TestMirrorGoesWithItsWorkspace(t *testing.T) {
	r := newMirrorRig(t)
	session := r.open(r.workspace, "hello")
	r.add(r.workspace, "fact", "doomed")
	r.shown()
	expect.NoError(t, r.Engine.DeleteWorkspace(t.Context(), r.workspace))
	r.say(session, "again")
	r.memory.Close()
	expect.Equal(t, "folders", fmt.Sprint(os.ReadDir(filepath.Join(r.dir, workspacesDir))), "[] <nil>")
}

func TestMirrorRewriteLeavesNoErasedText(t *testing.T) {
	r := newMirrorRig(t)
	r.stop(r.open(r.workspace, "<a private matter> <kept>"))
	stale := r.shown()
	stray := filepath.Join(r.dir, workspacesDir, "stray-00000000")
	expect.NoError(t, os.Mkdir(stray, 0o700))
	for _, path := range []string{filepath.Join(stray, notesFile), filepath.Join(filepath.Dir(r.path), journalDir, "2020-01-01.md")} {
		expect.NoError(t, os.WriteFile(path, []byte("private"), 0o600))
	}
	added, err := r.Store.Event(r.workspace, r.entry("a private matter").Seq)
	expect.NoError(t, err)
	expect.NoError(t, r.Store.Exclusive(func(exec log.Exec) error {
		return exec(log.Statement{
			SQL: `UPDATE events SET data = '{}', erased_digest = ? WHERE stream_id = ? AND seq = ?`, Args: []any{events.Digest(added.JSON), added.Stream, added.Seq},
		})
	}))
	expect.NoError(t, r.Store.Rebuild(t.Context(), func(int64) {}))

	r.save(stale + "- pending\n")
	expect.NoError(t, r.memory.rewriteFiles())
	expect.Equal(t, "a file has the erased text", strings.Contains(r.everything(), "private"), false)
	expect.Equal(t, "entries", r.live(r.workspace), "kept; pending")
	// The erased line now looks like a change of the removed one.
	r.save(withoutNote(stale, "kept"))
	expect.Equal(t, "entries after a stale save", r.live(r.workspace), "kept; pending")
	r.save(strings.Replace(r.shown(), "pending", "done", 1))
	expect.Equal(t, "entries after an edit of the new file", r.live(r.workspace), "done; kept")
}

func BenchmarkMirrorUnchanged(b *testing.B) {
	r := newMirrorRig(b)
	expect.NoError(b, r.memory.rewriteFiles())
	for b.Loop() {
		r.memory.mirror.catchUp(r.workspace, events.GlobalStream)
	}
}
