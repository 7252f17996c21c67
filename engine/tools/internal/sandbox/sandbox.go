// Package sandbox runs a program so that nothing it starts outlives it and, on Linux, confines it.
package sandbox

import (
	"io"
	"path/filepath"
	"syscall"
	"time"
)

// patience bounds the wait for a process that can't be killed, or for a stranger that holds the output pipe.
const patience = 2 * time.Second

// Command is a program to run, with no input and no terminal.
type Command struct {
	// Args starts with the program's absolute path.
	Args []string
	Dir  string
	Env  []string
	// Output gets standard output and standard error, in the order written.
	Output io.Writer
	// Policy confines the program, unless it is nil.
	Policy *Policy
}

// Policy is what a confined program may reach. Its paths are absolute and free of symlinks; one that is
// missing or has become a symlink grants nothing.
type Policy struct {
	// Hidden are the files and folders that can't be read. Everything else can, except devices.
	Hidden []string
	// Readable and Writable win over Hidden, whichever contains the other.
	Readable, Writable []string
	// ClosedPorts are TCP ports that can't be connected to, on any host. Zero is none.
	ClosedPorts [2]int
}

// Contains reports whether path is folder or lies under it, going by their names alone.
func Contains(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// exitCode follows the shell's convention for a death by signal.
func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
