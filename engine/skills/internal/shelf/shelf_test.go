package shelf

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func link(t *testing.T, target, path string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, path); err != nil {
		t.Fatal(err)
	}
}

func ids(skills []Skill) string {
	var ids []string
	for _, skill := range skills {
		ids = append(ids, skill.ID)
	}
	return strings.Join(ids, " ")
}

func TestNearestWinsAndChangesCountAtOnce(t *testing.T) {
	root := t.TempDir()
	cwd, shelf := root+"/repo/app", Shelf{Dirs: []string{root + "/extra"}, Home: root + "/home"}
	write(t, root+"/repo/.git", "gitdir: elsewhere")
	write(t, root+"/.agents/skills/outside.md", clean)
	paths := []string{
		cwd + "/.agents/skills/review/SKILL.md",
		cwd + "/.agents/skills/review.md",
		cwd + "/.dsh/skills/review/skill.MD",
		cwd + "/.claude/skills/review.MD",
		root + "/repo/.agents/skills/review.md",
		root + "/extra/review.md",
		root + "/home/.agents/skills/review.md",
	}
	for _, path := range paths {
		write(t, path, clean)
	}
	for i, path := range paths {
		skills, problems := shelf.Scan(cwd)
		if ids(skills) != "review" || skills[0].Path != path || skills[0].Dir != filepath.Dir(path) {
			t.Fatalf("got %+v, want only %s", skills, path)
		}
		for _, farther := range paths[i+1:] {
			if !slices.Contains(problems, Problem{farther, "shadowed by " + path}) {
				t.Errorf("%s is not reported as shadowed: %v", farther, problems)
			}
		}
		if found, err := shelf.Find(cwd, "review"); err != nil || found != skills[0] {
			t.Errorf("Find gives %+v, %v; Scan gives %+v", found, err, skills[0])
		}
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOutsideARepositoryOnlyCwdCounts(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/.agents/skills/parent.md", clean)
	write(t, root+"/app/.agents/skills/z.md", clean)
	write(t, root+"/app/.claude/skills/a.md", clean)
	if skills, _ := (Shelf{}).Scan(root + "/app"); ids(skills) != "a z" {
		t.Errorf("got %q", ids(skills))
	}
}

func TestLinksAreFollowedAndCountOnce(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/store/v2/SKILL.md", clean)
	link(t, root+"/store/v2", root+"/.agents/skills/review")
	link(t, root+"/store/v2", root+"/.dsh/skills/review")
	link(t, root+"/.agents/skills", root+"/.claude/skills")
	skills, problems := Shelf{Home: root}.Scan(root)
	if ids(skills) != "review" || len(problems) != 0 {
		t.Errorf("got %q and %v", ids(skills), problems)
	}
}

func TestScanAndFindSayWhyASkillWasSkipped(t *testing.T) {
	root := t.TempDir()
	dir, shelf := root+"/.agents/skills/", Shelf{Home: root + "/home"}
	write(t, dir+"broken.md", "# No header")
	write(t, root+"/home/.agents/skills/broken.md", clean)
	write(t, dir+"empty/notes.txt", "")
	write(t, dir+"huge.md", clean+strings.Repeat("x", maxFileBytes))
	write(t, dir+"nested/SKILL.md/file", "")
	write(t, dir+"two\nlines.md", clean)
	link(t, root+"/gone", dir+"dangling")

	skills, problems := shelf.Scan(root)
	if len(skills) != 0 {
		t.Errorf("loaded %q", ids(skills))
	}
	for id, want := range map[string]string{
		"broken": "no front matter", "empty": "no SKILL.md", "huge": "larger than 256 KiB",
		"nested": "not a regular file", "two\nlines": "not printable", "dangling": "cannot follow",
	} {
		if !slices.ContainsFunc(problems, func(p Problem) bool {
			return strings.HasPrefix(p.Path, dir+id) && strings.Contains(p.Reason, want)
		}) {
			t.Errorf("Scan does not say %q of %q: %v", want, id, problems)
		}
		if _, err := shelf.Find(root, id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Find(%q): got %v, want %q", id, err, want)
		}
	}
}

func TestMissingConfiguredFolderIsReported(t *testing.T) {
	root := t.TempDir()
	_, problems := Shelf{Dirs: []string{root + "/typo"}, Home: root}.Scan(root)
	if len(problems) != 1 || problems[0].Path != root+"/typo" {
		t.Errorf("got %v", problems)
	}
}

func TestUnknownIDsStayInTheFolderAndLearnWhatExists(t *testing.T) {
	root := t.TempDir()
	for _, path := range []string{"skills/a.md", "skills/b/SKILL.md", "skills/.hidden.md", "secret.md", "SKILL.md"} {
		write(t, root+"/.agents/"+path, clean)
	}
	for _, id := range []string{"c", "", ".", "..", "../secret", "b/SKILL", "a.md", ".hidden", root + "/.agents/secret"} {
		if _, err := (Shelf{}).Find(root, id); err == nil || !strings.HasSuffix(err.Error(), "there are: a, b") {
			t.Errorf("%q: got %v", id, err)
		}
	}
}
