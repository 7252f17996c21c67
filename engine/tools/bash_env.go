package tools

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// environment is the server's, less its settings and secrets.
func (s *shell) environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "REMOTE_TASK_") || slices.Contains(s.config.SecretVariables, name)
	})
}

// cacheVariables send what tools would write under /tmp or the home folder to a session's private folder.
func (s *shell) cacheVariables(private string) []string {
	temp, cache := filepath.Join(private, "tmp"), filepath.Join(private, "cache")
	variables := []string{
		"TMPDIR=" + temp, "TMP=" + temp, "TEMP=" + temp, "GOTMPDIR=" + temp,
		"XDG_CACHE_HOME=" + cache,
		"GOCACHE=" + filepath.Join(cache, "go-build"),
		"GOPATH=" + filepath.Join(cache, "go"),
		"GOMODCACHE=" + filepath.Join(cache, "go", "pkg", "mod"),
		"npm_config_cache=" + filepath.Join(cache, "npm"),
		"NPM_CONFIG_CACHE=" + filepath.Join(cache, "npm"),
		"YARN_CACHE_FOLDER=" + filepath.Join(cache, "yarn"),
		"PIP_CACHE_DIR=" + filepath.Join(cache, "pip"),
		"UV_CACHE_DIR=" + filepath.Join(cache, "uv"),
	}
	if proxy := s.goProxy(); proxy != "" {
		variables = append(variables, "GOPROXY="+proxy)
	}
	return variables
}

// findGoProxy puts the user's module cache, which commands can read but not write, ahead of the user's proxies.
// It returns "" if Go is not installed.
func (s *shell) findGoProxy() string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	// This runs unconfined, so it stays away from any workspace's go.mod.
	cmd := exec.CommandContext(ctx, "go", "env", "GOMODCACHE", "GOPROXY")
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", append(s.environment(), "GOTOOLCHAIN=local"), time.Second
	output, err := cmd.Output()
	modules, proxies, ok := strings.Cut(strings.TrimSpace(string(output)), "\n")
	if err != nil || !ok {
		return ""
	}
	downloads := url.URL{Scheme: "file", Path: filepath.Join(modules, "cache", "download")}
	return downloads.String() + "|" + proxies
}
