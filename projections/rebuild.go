package projections

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"unicode"

	"github.com/remotetask/remote-task/events"
)

// foldVersion must be raised when a fold gives other rows for the same events. A change to the schema needs no
// such step: the version covers its text.
const foldVersion = 1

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

// version covers Unicode's too: the search index can forget a text only if that still splits into the same words.
func version() string {
	return fmt.Sprintf("%d-%.12s", foldVersion, events.Digest([]byte(schema+unicode.Version)))
}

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

// blankProjections returns the statements that make the projections, empty.
func blankProjections() []events.Statement {
	var out rows
	out.add(schema)
	for _, projection := range []string{sessionProjection, workspaceProjection} {
		out.add(`INSERT INTO projection_versions (projection, version) VALUES (?, ?)`, projection, version())
	}
	return out.statements
}

// Rebuild drops the projections and folds them again from the log, in one transaction. If progress is
// not nil, it is told now and then how many events are done.
func (s *Store) Rebuild(ctx context.Context, progress func(done int64)) error {
	var drop rows
	for _, o := range slices.Backward(objects) {
		// The name may now belong to another kind of object, such as a table in a view's place.
		kind := o.kind
		if _, err := s.Get(&kind, `SELECT type FROM sqlite_schema WHERE name = ?`, o.name); err != nil {
			return err
		}
		drop.add(`DROP ` + kind + ` IF EXISTS ` + o.name)
	}
	defer s.index.hold()()
	defer s.memo.changing()()
	return s.Exclusive(func(exec events.Exec) error {
		if err := exec(append(drop.statements, blankProjections()...)...); err != nil {
			return err
		}
		return refold(func(yield func(*events.Event, error) bool) {
			var done int64
			for e, err := range s.All(ctx) {
				if err == nil {
					err = e.Decode()
				}
				if !yield(e, err) {
					return
				}
				if done++; progress != nil && done%rebuildFlushEvents == 0 {
					progress(done)
				}
			}
		}, exec)
	})
}
