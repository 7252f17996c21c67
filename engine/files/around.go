package files

import (
	"context"
	"fmt"
	"os"

	"github.com/remotetask/remote-task/engine"
)

// recordAround records the files before and after a call that may change them. A call that is cancelled may have too.
func (f *Files) recordAround(ctx context.Context, tool *engine.Tool, call engine.Call, run func() (engine.Result, error)) (engine.Result, error) {
	if err := f.ensureCopy(ctx, &call.Session.Settings); err != nil {
		return engine.Result{}, fmt.Errorf("not run: %w", err)
	}
	if tool.ReadOnly || tool.Writes == engine.NoFiles {
		if err := f.settle(ctx, call.Session.Cwd); err != nil {
			return engine.Result{}, fmt.Errorf("not run: %w", err)
		}
		return run()
	}
	defer f.calls.begin(call.Session.Principal)()
	open := &suspect{author: authorOf(call.Session, call.ID), stream: call.Session.Principal, dir: call.Session.Cwd, foreign: map[string]os.FileInfo{}}
	target := ""
	if tool.Target != nil {
		target = tool.Target(call)
	}
	turn := f.scanTurns.at(open.dir)
	defer turn.leave()
	if err := turn.take(ctx); err != nil {
		return engine.Result{}, err
	}
	if _, err := f.recordInTurn(ctx, turn, open.stream, nil, target); err != nil {
		return engine.Result{}, fmt.Errorf("not run, because the files could not be recorded first: %w", err)
	}
	defer f.suspects.remove(func(c *suspect) bool { return c == open })

	var result engine.Result
	var err error
	afterwards := context.WithoutCancel(ctx)
	if tool.Writes == engine.ListedFiles { // it keeps its turn, so no other scan finds its changes first
		result, err = run()
		f.scanTurns.outdate(nil)
		open.listed = map[string]bool{}
		for _, file := range result.Files {
			open.listed[file.Path] = file.Changed
			if file.Path != target { // a link on the way has just changed
				target = ""
			}
		}
	} else {
		f.suspects.add(open)
		turn.yield()
		result, err = run()
		_ = turn.take(afterwards) // it can't be cancelled
	}
	if _, failure := f.recordInTurn(afterwards, turn, open.stream, open, target); failure != nil {
		f.config.Logger.Error("can't record what a call did to the files", "session", open.stream, "error", failure)
		f.putOff(afterwards, open)
	} else if ctx.Err() != nil {
		f.cutShort.Add(callKey{call.Session.ID, call.ID}, true)
	}
	return result, err
}
