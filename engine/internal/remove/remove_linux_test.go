package remove_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/remotetask/remote-task/engine/internal/remove"
	"github.com/remotetask/remote-task/events/eventstest/expect"
)

// ordinaryUsersFolder returns an empty folder. Root ignores modes, so its test goes on as another user.
func ordinaryUsersFolder(t *testing.T) string {
	if os.Geteuid() == 0 {
		runtime.LockOSThread() // the thread ends with the test
		expect.NoError(t, unix.Setfsuid(41001))
	}
	return t.TempDir()
}

func TestLockedFoldersAreRemovedAndLinksAreNotFollowed(t *testing.T) {
	for name, removeIn := range map[string]func(dir string) error{
		"Tree": func(dir string) error { return remove.Tree(dir + "/tree") },
		"TreeIn": func(dir string) error {
			root, err := os.OpenRoot(dir)
			if err != nil {
				return err
			}
			defer root.Close()
			return remove.TreeIn(root, "tree")
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := ordinaryUsersFolder(t)
			expect.NoError(t, os.Mkdir(dir+"/beside", 0o555))
			folder := dir + "/tree/not \xff UTF-8/closed/read-only"
			expect.NoError(t, os.MkdirAll(folder, 0o700))
			expect.NoError(t, os.Symlink(dir+"/beside", folder+"/absolute"))
			expect.NoError(t, os.Symlink("../beside", dir+"/tree/relative"))
			for _, mode := range []fs.FileMode{0o555, 0, 0o300, 0o500} {
				expect.NoError(t, os.Chmod(folder, mode))
				folder = filepath.Dir(folder)
			}
			expect.Equal(t, "the modes hold", os.IsPermission(os.RemoveAll(dir+"/tree")), true)

			expect.NoError(t, removeIn(dir))
			_, err := os.Lstat(dir + "/tree")
			expect.Equal(t, "it is gone", os.IsNotExist(err), true)
			beside, err := os.Stat(dir + "/beside")
			expect.NoError(t, err)
			expect.Equal(t, "what the links name stays read-only", beside.Mode()&0o200, 0)
			expect.NoError(t, removeIn(dir))
		})
	}
}
