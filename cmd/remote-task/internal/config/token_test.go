package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestNoTokenConfigured(t *testing.T) {
	if current, err := mustLoad(t, "", Flags{}, "REMOTE_TASK_TOKEN=x").Token(); current != nil || err != nil {
		t.Errorf("got a token source, or %v", err)
	}
}

func TestTokenFromAVariable(t *testing.T) {
	c := mustLoad(t, "listen: 0.0.0.0:3080\nauthTokenEnv: MY_TOKEN", Flags{}, "MY_TOKEN= "+secret+"\r\n")
	current, err := c.Token()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := current(); got != secret {
		t.Errorf("got %q, %v", got, err)
	}
	if strings.Contains(fmt.Sprintf("%+v", c), secret) {
		t.Error("printing the configuration shows the token")
	}
}

func TestMissingTokenStopsTheStart(t *testing.T) {
	for text, want := range map[string]string{
		"authTokenEnv: UNSET":        "line 1: authTokenEnv names a variable (UNSET) that is empty or missing",
		"authTokenEnv: BLANK":        "(BLANK) that is empty",
		"authTokenEnv: f9e8d7c6b5a4": "names a variable that is empty",
		"authTokenFile: gone":        "line 1: authTokenFile cannot be read: no such file",
	} {
		if _, err := mustLoad(t, text, Flags{}, "BLANK= ").Token(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestTokenFileRotatesAndFailsClosed(t *testing.T) {
	path := write(t, tempDir(t)+"/token", "first")
	current, err := mustLoad(t, "authTokenFile: "+path, Flags{}).Token()
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ text, want string }{
		{"other", "other"}, {"\r\n", ""}, {"\ufeff third \r\n\r\n", "third"}, {"one\ntwo", ""}, {"\xff\xfeo\x00k\x00", "ok"},
	} {
		write(t, path, step.text)
		if got, err := current(); got != step.want || (err != nil) != (step.want == "") {
			t.Errorf("%q: got %q, %v; want %q", step.text, got, err, step.want)
		}
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if got, err := current(); err == nil {
		t.Errorf("a deleted file gives %q", got)
	}
}
