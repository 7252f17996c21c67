package reach

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/remotetask/remote-task/events/eventstest/expect"
)

func TestReadWholeTakesOnlyTheFileThatWasChecked(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(file, secret string) error
		want      string
	}{
		"unchanged":   {func(string, string) error { return nil }, "public"},
		"grown":       {func(file, _ string) error { return os.WriteFile(file, []byte("public, and more"), 0o600) }, ""},
		"shrunk":      {func(file, _ string) error { return os.Truncate(file, 3) }, ""},
		"a hard link": {func(file, secret string) error { return errors.Join(os.Remove(file), os.Link(secret, file)) }, ""},
		"a symlink":   {func(file, secret string) error { return errors.Join(os.Remove(file), os.Symlink(secret, file)) }, ""},
		"a FIFO":      {func(file, _ string) error { return errors.Join(os.Remove(file), syscall.Mkfifo(file, 0o600)) }, ""},
	} {
		dir := t.TempDir()
		file, secret := filepath.Join(dir, "file"), filepath.Join(dir, "secret")
		expect.NoError(t, errors.Join(os.WriteFile(file, []byte("public"), 0o600), os.WriteFile(secret, []byte("secret"), 0o600)))
		root, err := os.OpenRoot(dir)
		expect.NoError(t, err)
		parent := &walkedFolder{root: root}
		checked := (&File{Path: dir}).child(parent, "file")
		expect.NoError(t, c.meanwhile(file, secret))

		var content bytes.Buffer
		expect.Equal(t, name+" is read", checked.ReadWhole(&content), c.want != "")
		expect.Equal(t, name, content.String(), c.want)
		parent.release()
		expect.NoError(t, root.Close())
	}
}
