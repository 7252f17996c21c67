package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remotetask/remote-task/engine/model/modeltest"
	"github.com/remotetask/remote-task/projections"
)

// filesHolding returns the files of the data directory that have any of the texts.
func (r *rig) filesHolding(texts ...string) (names []string) {
	r.t.Helper()
	must(r.t, filepath.WalkDir(r.dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // the server may have just renamed it
		}
		content, _ := os.ReadFile(path)
		for _, text := range texts {
			if bytes.Contains(content, []byte(text)) {
				names = append(names, path+": "+text)
			}
		}
		return nil
	}))
	return names
}

func TestErasedTextIsInNoFile(t *testing.T) {
	r := newRig(t)
	// An index may store a word without the start that it shares with the one before, so these are words' ends.
	secrets := []string{"xqprompt", "xqoutput", "xqnote", "龘"}
	r.model.Respond(func(request modeltest.Request) modeltest.Reply {
		switch last := request.Last(); {
		case len(request.Tools) == 0:
			return modeltest.Reply{Text: `{"entries":[]}`}
		case last.Role == "user" && strings.Contains(last.Content, "xqprompt"):
			return modeltest.Reply{Calls: []modeltest.Call{
				{ID: "a", Name: "bash", Arguments: `{"command":"yes zzxqoutput | head -20000","description":"Print"}`},
				{ID: "b", Name: "memory_save", Arguments: `{"kind":"fact","content":"The code word is zzxqnote"}`},
			}}
		}
		return modeltest.Reply{Text: "ok"}
	})
	s := r.serve()
	s.do(201, "POST /workspaces", fmt.Sprintf(`{"path":%q}`, r.home))
	kept := s.create("an innocent bystander")
	s.settled(kept)
	session := s.create("zzxqprompt 密龘")
	// Where commands can't be confined, each one waits for approval.
	for _, wait := range s.settled(session).WaitingFor {
		s.do(200, "POST "+session+"/answers", fmt.Sprintf(`{"id":%q,"approve":true}`, wait.ID))
	}
	s.settled(session)
	s.do(200, "POST "+session+"/stop", "")
	equal(t, "hits before", len(call[projections.Found](s, 200, "GET /search?q=zzxqprompt", "").Hits), 1)
	s.shutDown()
	before := strings.Join(r.filesHolding(secrets...), "\n")
	contains(t, before, ".db: xqprompt", "spill", ".md: xqnote")

	s = r.serve()
	s.do(200, "DELETE "+session+"?memory=true", "")
	equal(t, "files with the text", strings.Join(r.filesHolding(secrets...), "\n"), "")
	equal(t, "hits for another session", len(call[projections.Found](s, 200, "GET /search?q=bystander", "").Hits), 1)
	s.shutDown()
	equal(t, "files with the text after a shutdown", strings.Join(r.filesHolding(secrets...), "\n"), "")
}
