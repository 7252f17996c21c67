package projections

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/remotetask/remote-task/events"
)

// foldVersion must be raised when a fold gives other rows for the same events. A change to the schema needs no
// such step: the version covers its text.
const foldVersion = 1

const rebuildFlushEvents = 200

//go:embed schema/*.sql
var schemaFiles embed.FS

// object is a table, index or view that the schema makes.
type object struct{ kind, name string }

var schema, objects = loadSchema()

func loadSchema() (text string, made []object) {
	paths, _ := fs.Glob(schemaFiles, "schema/*.sql")
	for _, path := range paths {
		content, _ := schemaFiles.ReadFile(path)
		text += string(content)
	}
	for _, match := range regexp.MustCompile(`(?m)^CREATE (?:VIRTUAL )?(TABLE|INDEX|VIEW) (\w+)`).FindAllStringSubmatch(text, -1) {
		made = append(made, object{match[1], match[2]})
	}
	return text, made
}

func version() string { return fmt.Sprintf("%d-%.12s", foldVersion, events.Digest([]byte(schema))) }

// current reports whether the projections are all there, and of this release's version.
func (s *Store) current() (bool, error) {
	var names []string
	if err := s.Select(&names, `SELECT name FROM sqlite_schema`); err != nil {
		return false, err
	}
	for _, o := range objects {
		if !slices.Contains(names, o.name) {
			return false, nil
		}
	}
	var versions []string
	err := s.Select(&versions, `SELECT DISTINCT version FROM projection_versions`)
	return slices.Equal(versions, []string{version()}), err
}

// Rebuild drops the projections and folds them again from the log, in one transaction. If progress is
// not nil, it is told now and then how many events are done.
func (s *Store) Rebuild(ctx context.Context, progress func(done int64)) error {
	return s.Exclusive(func(exec events.Exec) error {
		var reset rows
		for _, o := range slices.Backward(objects) {
			reset.add(`DROP ` + o.kind + ` IF EXISTS ` + o.name)
		}
		reset.add(schema)
		for _, projection := range []string{sessionProjection, workspaceProjection} {
			reset.add(`INSERT INTO projection_versions (projection, version) VALUES (?, ?)`, projection, version())
		}
		if err := exec(reset.statements...); err != nil {
			return err
		}
		return s.refold(ctx, exec, progress)
	})
}

// refold gives exec the rows of the whole log, a few at a time.
func (s *Store) refold(ctx context.Context, exec events.Exec, progress func(done int64)) error {
	var (
		fold   streamFold
		out    rows
		stream string
		done   int64
	)
	flush := func() error {
		if err := fold.flush(&out); err != nil {
			return err
		}
		defer func() { out.statements = out.statements[:0] }()
		return exec(out.statements...)
	}
	for e, err := range s.All(ctx) {
		if err == nil {
			err = e.Decode()
		}
		if err != nil {
			return err
		}
		if done++; e.Stream != stream || done%rebuildFlushEvents == 0 {
			if err := flush(); err != nil {
				return err
			}
			if progress != nil {
				progress(done)
			}
		}
		if e.Stream != stream {
			fold, stream = streamFold{}, e.Stream
		}
		fold.apply(&out, e)
	}
	return flush()
}
