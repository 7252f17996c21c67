package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Run returns the program's exit code, or ctx.Err() if it had to be killed. Either way its descendants are gone.
func Run(ctx context.Context, c Command) (int, error) {
	var layers []*os.File
	if c.Policy != nil {
		if err := Available(); err != nil {
			return 0, err
		}
		files, err := fileRules(c.Policy)
		if err != nil {
			return 0, fmt.Errorf("confine files: %w", err)
		}
		defer files.Close()
		layers = append(layers, files)
		if c.Policy.ClosedPorts != [2]int{} {
			ports, err := portRules(c.Policy.ClosedPorts)
			if err != nil {
				return 0, fmt.Errorf("confine the network: %w", err)
			}
			// Last, because each layer copies those before it, and this one is large.
			layers = append(layers, ports)
		}
	}
	complaints, complain, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer complaints.Close()
	defer complain.Close()

	cmd := exec.CommandContext(ctx, self)
	cmd.Args = append([]string{supervisorName, strconv.Itoa(len(layers))}, c.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, c.Env, c.Output, c.Output
	cmd.ExtraFiles = append([]*os.File{complain}, layers...)
	// In a session of its own, the supervisor survives whatever kills the server's process group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	cmd.Cancel, cmd.WaitDelay = lifeline.Close, patience
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	complain.Close()
	err = cmd.Wait()
	switch {
	case err != nil && ctx.Err() != nil:
		return 0, ctx.Err()
	case cmd.ProcessState == nil:
		return 0, err
	case !cmd.ProcessState.Exited():
		return 0, fmt.Errorf("the command's supervisor died (%w), so its children may still be running", err)
	}
	if complaint, _ := io.ReadAll(complaints); len(complaint) > 0 {
		return 0, fmt.Errorf("start the command: %s", complaint)
	}
	return cmd.ProcessState.ExitCode(), nil
}
