package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// The server runs itself as the supervisor, which runs itself as the confiner, which becomes the program.
// The confiner is a process and not a thread of the supervisor, because a program may trace and signal
// any thread that shares its Landlock domain.
//
// Both take the number of Landlock layers and then the program's arguments.
const (
	self           = "/proc/self/exe"
	supervisorName = "command-supervisor"
	confinerName   = "command-confiner"

	// complaintFD takes the reason why the program could not be started. The layers' rulesets follow it.
	complaintFD  = 3
	firstLayerFD = 4
)

// Being an init function, this works in any binary that imports the package, and is locked to the main thread.
func init() {
	if len(os.Args) < 3 || os.Args[0] != supervisorName && os.Args[0] != confinerName {
		return
	}
	code := 1
	layers, err := strconv.Atoi(os.Args[1])
	if err == nil {
		for fd := complaintFD; fd < firstLayerFD+layers; fd++ {
			syscall.CloseOnExec(fd)
		}
		if os.Args[0] == supervisorName {
			code, err = supervise(layers, os.Args[2:])
		} else {
			err = confine(layers, os.Args[2:])
		}
	}
	if err != nil {
		_, _ = syscall.Write(complaintFD, []byte(err.Error()))
	}
	// os.Exit would run the exit hooks of coverage and race builds, which print and sleep.
	syscall.Exit(code)
}

// supervise runs the program until it exits or standard input, which only the server holds open, ends.
func supervise(layers int, args []string) (int, error) {
	// Orphans now become our children, whatever session or group they have moved to.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 1, fmt.Errorf("become a subreaper: %w", err)
	}
	exited, stop := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(exited, syscall.SIGCHLD)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop <- syscall.SIGHUP
	}()
	program, err := start(layers, args)
	if err != nil {
		return 1, err
	}
	defer killDescendants()
	for {
		select {
		case <-stop:
			_ = syscall.Kill(-program, syscall.SIGKILL)
			return 128 + int(syscall.SIGKILL), nil
		case <-exited:
			if status, found, _ := reap(program); found {
				return exitCode(status), nil
			}
		}
	}
}

func start(layers int, args []string) (pid int, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer null.Close()
	path, files := args[0], []uintptr{null.Fd(), 1, 2}
	if layers > 0 {
		path, args = self, append([]string{confinerName, strconv.Itoa(layers)}, args...)
		for fd := complaintFD; fd < firstLayerFD+layers; fd++ {
			files = append(files, uintptr(fd))
		}
	}
	// A group of its own keeps `kill 0` away from the supervisor.
	attributes := &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return syscall.ForkExec(path, args, &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: attributes})
}

// reap collects the children that have exited. It says whether wanted was among them, and whether any are left.
func reap(wanted int) (status syscall.WaitStatus, found, left bool) {
	for {
		var s syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &s, syscall.WNOHANG|syscall.WALL, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			return status, found, err == nil
		case pid == wanted:
			status, found = s, true
		}
	}
}

// killDescendants kills one generation at a time, inheriting the next. It signals only its own unreaped
// children and their groups, whose ids can't have passed to a stranger.
func killDescendants() {
	ownGroup := syscall.Getpgrp()
	// A scan can miss a process that forks and exits, so one that finds nothing to kill is not the last.
	// Those that go on finding nothing are up against another user's process, as after sudo.
	for fruitless := 0; fruitless < 100; {
		if _, _, left := reap(0); !left {
			return
		}
		killed := false
		for _, child := range children() {
			if group, err := syscall.Getpgid(child); err == nil && group > 1 && group != ownGroup {
				_ = syscall.Kill(-group, syscall.SIGKILL)
			}
			if syscall.Kill(child, syscall.SIGKILL) == nil {
				killed = true
			}
		}
		if !killed {
			fruitless++
			continue
		}
		_, _ = syscall.Wait4(-1, nil, syscall.WALL, nil)
	}
}

// children scans /proc, since not every kernel is built with /proc/self/task/*/children.
func children() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	me := strconv.Itoa(os.Getpid())
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The line is "pid (name) state parent ...", and the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && string(fields[1]) == me {
			pids = append(pids, pid)
		}
	}
	return pids
}
