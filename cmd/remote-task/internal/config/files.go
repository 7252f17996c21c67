package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 256 << 10

// paths makes paths absolute. An empty base is the working directory.
type paths struct{ home, base string }

func (p paths) resolve(path string) (string, error) {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		if p.home == "" {
			return "", errors.New("starts with ~, but HOME is not set")
		}
		path = filepath.Join(p.home, path[1:])
	case strings.HasPrefix(path, "~"):
		return "", errors.New("starts with ~name, which is not expanded: write the whole path")
	case !filepath.IsAbs(path):
		path = filepath.Join(p.base, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("cannot be resolved: %w", err)
	}
	return path, nil
}

// readText returns a small file's text, with no BOM and with LF line ends. Its errors omit the path.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return "", withoutPath(err)
	}
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("it is larger than %d KiB", maxFileBytes>>10)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		return "", errors.New("it is not UTF-8 text")
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
