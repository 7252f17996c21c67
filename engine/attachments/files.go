package attachments

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/internal/remove"
	"github.com/remotetask/remote-task/events"
)

const contextKind = "attachments"

func (a *Attachments) path(attachment events.Attachment) string {
	return filepath.Join(a.dir, attachment.ID, fileName(attachment.Name))
}

// Folders returns the folders of a session's attachments, which its tools may read.
func (a *Attachments) Folders(s *engine.Session) (folders []string) {
	for _, attachment := range s.Attachments {
		folders = append(folders, filepath.Dir(a.path(attachment)))
	}
	return folders
}

func (a *Attachments) placeFirst(_ context.Context, _ *engine.Tool, call engine.Call, run func() (engine.Result, error)) (engine.Result, error) {
	if err := a.place(call.Session); err != nil {
		return engine.Result{}, err
	}
	return run()
}

// place writes those of a session's attachments that this node has no file for. The files are only copies of the log's content.
func (a *Attachments) place(s *engine.Session) error {
	for _, attachment := range s.Attachments {
		if info, err := os.Lstat(a.path(attachment)); err == nil && info.Size() == attachment.Size {
			continue
		}
		if err := a.write(attachment); err != nil {
			return fmt.Errorf("put the attachment %q on disk: %w", attachment.Name, err)
		}
	}
	return nil
}

func (a *Attachments) write(attachment events.Attachment) error {
	a.files.Lock()
	defer a.files.Unlock()
	// No file is made for a session that has just been erased.
	if used, err := a.isUsed(attachment.ID); !used {
		return err
	}
	if err := a.engine.Disk().MakeRoom(attachment.Size); err != nil {
		return err
	}
	content, err := a.engine.Store().Content(attachment.SHA256)
	if err != nil {
		return err
	}
	folder := filepath.Dir(a.path(attachment))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	draft := filepath.Join(folder, ".draft")
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, a.path(attachment))
}

// isUsed reports whether a session holds an attachment.
func (a *Attachments) isUsed(id string) (bool, error) {
	_, holder, err := a.engine.Store().Attachment(id)
	return events.IsSession(holder), err
}

// purge removes the files of the attachments that no session holds any more.
func (a *Attachments) purge() error {
	a.files.Lock()
	defer a.files.Unlock()
	folders, err := os.ReadDir(a.dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		used, failure := a.isUsed(folder.Name())
		if !used && failure == nil {
			failure = remove.Tree(filepath.Join(a.dir, folder.Name()))
		}
		err = errors.Join(err, failure)
	}
	return err
}

// tellPaths names a prompt's attachments. It names earlier ones again if a summary has taken that from the history,
// or if this node keeps them elsewhere.
func (a *Attachments) tellPaths(_ context.Context, req engine.ContextRequest) ([]events.ContextInjected, error) {
	var fresh []events.Attachment
	if req.Prompt != nil {
		fresh = req.Prompt.Attachments
	}
	untold := slices.DeleteFunc(slices.Clone(req.Session.Attachments), func(attachment events.Attachment) bool {
		return req.Session.WasTold(contextKind, a.path(attachment))
	})
	var messages []events.ContextInjected
	if len(untold) > 0 {
		messages = append(messages, a.list("These files were attached earlier.", untold))
	}
	if len(fresh) > 0 {
		messages = append(messages, a.list("These files are attached to the next message.", fresh))
	}
	return messages, nil
}

func (a *Attachments) list(heading string, attachments []events.Attachment) events.ContextInjected {
	message := events.ContextInjected{Kind: contextKind}
	lines := []string{heading + " Your tools can read them; to change one, copy it first."}
	for _, attachment := range attachments {
		line := fmt.Sprintf("- %s (%s, %d bytes)", a.path(attachment), attachment.MediaType, attachment.Size)
		if attachment.Image == nil && strings.HasPrefix(attachment.MediaType, "image/") {
			line += ", which can't be shown: it is damaged, too large, or not PNG, JPEG, GIF or WebP"
		}
		lines = append(lines, line)
		message.Refs = append(message.Refs, a.path(attachment))
	}
	message.Content = strings.Join(lines, "\n")
	return message
}
