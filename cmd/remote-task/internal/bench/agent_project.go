package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	filesPerFolder   = 20
	functionsPerFile = 25
)

func sourcePath(file int) string {
	return fmt.Sprintf("module%d/package%d/file%d.go", file/400, file/filesPerFolder, file)
}

// source returns about 4 KB of code, in 200 lines.
func source(file int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "package main\n\nconst limit%d = 0\n", file)
	for function := range functionsPerFile {
		fmt.Fprintf(&text, `
// Handle%[1]dPart%[2]d answers one request.
func Handle%[1]dPart%[2]d(r *Request) error {
	if r.Size > limit%[1]d {
		return errTooLarge
	}
	return r.Send(%[2]d)
}
`, file, function)
	}
	return text.String()
}

// makeProject fills a folder with source files, and commits them to a new repository.
func makeProject(ctx context.Context, dir string, files int) error {
	for file := range files {
		path := filepath.Join(dir, sourcePath(file))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(source(file)), 0o644)); err != nil {
			return err
		}
	}
	// Ripgrep fails if it meets a draft of sed's that is gone a moment later, so those are ignored.
	// Git reads a file again for as long as it is no older than the index, to the second.
	_, err := runIn(ctx, dir, "bash", "-ec", `printf '*.o\n/build/\nnode_modules/\nsed??????\n' > .gitignore
		git init; sleep 1; git add .
		git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 -c maintenance.auto=false commit -m first`)
	return err
}

func runIn(ctx context.Context, dir, program string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return string(output), nil
}
