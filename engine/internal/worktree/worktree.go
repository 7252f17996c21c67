package worktree

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/remotetask/remote-task/engine/internal/remove"
)

// startFile, beside a worktree's HEAD, holds the commit that its branch began at.
const startFile = "remote-task-start"

// Branch returns the branch of the worktree whose folder has this name.
func Branch(name string) string { return "remote-task/" + name }

// Add makes folder a worktree with r's commit and index, and writes none of its files. If its branch is there already,
// it stays where it is, and savedIndex is what Remove returned.
func (r Repository) Add(folder string, savedIndex []byte) error {
	root, err := os.OpenRoot(r.commonDir)
	if err != nil {
		return err
	}
	defer root.Close()
	name := filepath.Base(folder)
	own, ref := filepath.Join("worktrees", name), "refs/heads/"+Branch(name)
	commit := r.resolve(filepath.Join(r.own, "HEAD"))
	isNew := r.resolve(ref) == ""
	staged := savedIndex
	if isNew || len(staged) == 0 {
		if staged, err = r.indexOfSubfolder(); err != nil {
			return err
		}
	}
	// A sandbox can only open to a commit the folders that are there.
	if err := errors.Join(remove.TreeIn(root, own), root.MkdirAll(own, 0o777), root.MkdirAll("logs", 0o777)); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, ".git"), []byte("gitdir: "+filepath.Join(r.commonDir, own)+"\n"), 0o666); err != nil { //nolint:gosec // as git makes it
		return err
	}
	files := [][2]string{{"gitdir", filepath.Join(folder, ".git") + "\n"}, {"commondir", "../..\n"}, {"HEAD", "ref: " + ref + "\n"}}
	if len(staged) > 0 {
		files = append(files, [2]string{"index", string(staged)})
	}
	if isNew {
		files = append(files, [2]string{startFile, commit})
	}
	// A split index keeps most of its entries in these.
	shared, _ := fs.Glob(root.FS(), filepath.Join(r.own, "sharedindex.*"))
	for _, path := range shared {
		content, _ := read(r.commonDir, path)
		files = append(files, [2]string{filepath.Base(path), string(content)})
	}
	for _, file := range files {
		if err := replace(root, filepath.Join(own, file[0]), file[1]); err != nil {
			return err
		}
	}
	if !isNew || commit == "" {
		return nil
	}
	return errors.Join(root.MkdirAll(filepath.Dir(ref), 0o777), replace(root, ref, commit+"\n"))
}

// indexOfSubfolder returns r's index, in which git doesn't look for the files that lie outside the subfolder.
func (r Repository) indexOfSubfolder() ([]byte, error) {
	content := r.index()
	if r.Subfolder == "." {
		return content, nil
	}
	decoded, err := decodeIndex(content)
	if err != nil {
		return nil, err
	}
	for _, entry := range decoded.Entries {
		if !strings.HasPrefix(entry.Name, r.Subfolder+"/") {
			entry.SkipWorktree = true
		}
	}
	var encoded bytes.Buffer
	err = index.NewEncoder(&encoded).Encode(&index.Index{Version: 3, Entries: decoded.Entries})
	return encoded.Bytes(), err
}

// Detached reports whether folder is a worktree whose commits may be on no branch.
func Detached(folder string) bool {
	r, found := at(folder)
	return found && r.own != "." && commitID.MatchString(r.line(r.own, "HEAD"))
}

// Remove takes the worktree that Add made of folder out of its repository, with its branch unless that has commits
// of its own. If the branch stays, it returns the index. It leaves folder as it is.
func Remove(folder string) (savedIndex []byte, err error) {
	name := filepath.Base(folder)
	r, found := at(folder)
	if !found || r.own != filepath.Join("worktrees", name) {
		return nil, nil
	}
	root, err := os.OpenRoot(r.commonDir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	ref := "refs/heads/" + Branch(name)
	if commit := r.resolve(ref); commit != r.line(r.own, startFile) && commit != "" {
		savedIndex = r.index()
	} else if err := r.deleteRef(root, ref); err != nil {
		return nil, err
	}
	return savedIndex, remove.TreeIn(root, r.own)
}

func (r Repository) deleteRef(root *os.Root, ref string) error {
	if r.packed(ref) != "" {
		err := update(root, "packed-refs", func() (string, error) {
			content, err := read(r.commonDir, "packed-refs")
			return strings.Replace(string(content), r.packed(ref)+" "+ref+"\n", "", 1), err
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(root.RemoveAll(ref), root.RemoveAll(filepath.Join("logs", ref)))
}

// replace is update for a file that nobody else writes, whose lock can only be one that a crash has left.
func replace(root *os.Root, path, content string) error {
	if err := root.RemoveAll(path + ".lock"); err != nil {
		return err
	}
	return update(root, path, func() (string, error) { return content, nil })
}

// update changes a file as git does: under a lock file, which then takes its place.
func update(root *os.Root, path string, content func() (string, error)) error {
	lock, err := root.OpenFile(path+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	text, err := content()
	if err == nil {
		_, err = lock.WriteString(text)
	}
	if err := errors.Join(err, lock.Sync(), lock.Close()); err != nil {
		return errors.Join(err, root.Remove(path+".lock"))
	}
	return root.Rename(path+".lock", path)
}
