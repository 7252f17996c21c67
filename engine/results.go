package engine

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/remotetask/remote-task/engine/internal/remove"
	"github.com/remotetask/remote-task/engine/internal/spill"
	"github.com/remotetask/remote-task/events"
)

// FinishCall logs the result of an open call. Every result passes here, so none holds a secret, and one that is
// too long reaches the model as its head and tail, with the path of a file that has the rest.
func (tx *Tx) FinishCall(s *Session, result events.ToolResult) {
	result.Content = tx.engine.Redact(result.Content)
	if len(result.Content) > spill.Limit {
		w := spill.NewWriter(tx.engine.Disk(), s.ID)
		_, _ = w.Write([]byte(result.Content)) // it never fails
		result.Content = w.Finish()
		result.Saved = cmp.Or(result.Saved, w.Saved())
	}
	tx.Emit(s.ID, &result)
}

// Redacted stands in for a secret.
const Redacted = "[redacted]"

// KeySecretPrefix begins the secret of each of a team's keys, so that it can be recognised without being known.
const KeySecretPrefix = "rtk_"

var keySecret = regexp.MustCompile(KeySecretPrefix + `[A-Z2-7]{26,}`)

// Redact removes the providers' keys, the token and the secrets of a team's keys from text that is bound for the log.
func (e *Engine) Redact(text string) string {
	var secrets []string
	if e.options.Models != nil {
		secrets = e.options.Models.Secrets()
	}
	if e.options.Secrets != nil {
		secrets = append(secrets, e.options.Secrets()...)
	}
	for _, secret := range secrets {
		// Anything shorter is a placeholder, such as a local server's "none", and turns up in ordinary text.
		if len(secret) >= 8 {
			text = strings.ReplaceAll(text, secret, Redacted)
		}
	}
	if strings.Contains(text, KeySecretPrefix) { // a replacement copies the text even if nothing matches
		text = keySecret.ReplaceAllLiteralString(text, Redacted)
	}
	return text
}

// purgeSavedResults removes the files that hold long results of erased sessions.
func (e *Engine) purgeSavedResults() error {
	folders, err := os.ReadDir(spill.Dir(e.options.DataDir, ""))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		status, failure := e.store.Status(folder.Name())
		if status != nil && status.Erased {
			failure = remove.Tree(spill.Dir(e.options.DataDir, folder.Name()))
		}
		err = errors.Join(err, failure)
	}
	return err
}
