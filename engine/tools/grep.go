package tools

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/tools/internal/match"
	"github.com/remotetask/remote-task/engine/tools/internal/reach"
)

const (
	maxGrepMatches = 250
	maxGrepExcerpt = 400
	// maxWholeFile is the size up to which a file is looked at as a whole, before it is cut into lines.
	maxWholeFile = 1 << 20
)

// noFileIncluded keeps a model from taking a list or a negation in include for proof that the text is nowhere.
const noFileIncluded = "[Matches: 0, because no file matches include. It is one glob relative to path, such as *.{md,tsx}, and can't exclude files.]"

type grepArguments struct {
	Pattern        string `json:"pattern"`
	Path           string `json:"path"`
	Include        string `json:"include"`
	IncludeIgnored bool   `json:"include_ignored"`
}

func (s *Set) grepTool() *engine.Tool {
	return fileTool(s, "grep", reads, grepFiles,
		`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},
		"include":{"type":"string"},"include_ignored":{"type":"boolean"}},"required":["pattern"]}`)
}

func grepFiles(ctx context.Context, call fileCall, arguments grepArguments) (engine.Result, error) {
	pattern, err := match.Compile(arguments.Pattern)
	if err != nil {
		return engine.Result{}, err
	}
	walk, err := globWalk(cmp.Or(arguments.Include, "*"))
	if err != nil {
		return engine.Result{}, err
	}
	start, err := call.ForReading(arguments.Path)
	if err != nil {
		return engine.Result{}, err
	}
	search := grepSearch{pattern: pattern}
	var ignored ignoredNote
	if !arguments.IncludeIgnored {
		walk.Ignored = ignored.add
	}
	visited := !start.Info.IsDir()
	if start.Info.IsDir() {
		walk.Visit = func(f *reach.File) bool {
			visited = true
			_ = search.scan(ctx, f) // one binary or unreadable file doesn't spoil a search of many
			return !search.full
		}
		err = call.Walk(ctx, start, walk)
	} else {
		err = search.scan(ctx, start)
	}
	switch {
	case err != nil:
		return engine.Result{}, fmt.Errorf("can't search %s: %w", start.Name, err)
	case !visited && arguments.Include != "":
		return engine.Result{Content: noFileIncluded + ignored.String()}, nil
	case search.full:
		return engine.Result{Content: fmt.Sprintf("%s[There are more than these %d matches; narrow the pattern, path or include.]%s", &search.text, search.count, &ignored)}, nil
	}
	return engine.Result{Content: fmt.Sprintf("%s[Matches: %d.]%s", &search.text, search.count, &ignored)}, nil
}

type grepSearch struct {
	pattern *match.Pattern
	text    strings.Builder
	count   int
	full    bool
	// start holds the start of one file after another.
	start bytes.Buffer
}

func (g *grepSearch) scan(ctx context.Context, f *reach.File) error {
	g.start.Reset()
	var rest io.Reader // what start lacks, if anything
	if f.Info == nil || f.Info.Size() >= maxWholeFile || !f.ReadWhole(&g.start) {
		file, err := f.Open(ctx)
		if err != nil {
			return err
		}
		defer file.Close()
		// An error comes again, after the lines before it.
		if size, err := g.start.ReadFrom(io.LimitReader(file, maxWholeFile)); err != nil || size == maxWholeFile {
			rest = file
		}
	}
	var content io.Reader = &g.start
	switch start := g.start.Bytes(); {
	case rest != nil:
		content = io.MultiReader(content, rest)
	case !isBinary(start[:min(len(start), binarySniffSize)]) && !g.pattern.MayMatch(start):
		return nil
	}
	reported := 0
	return scanLines(ctx, content, f.Spilled, func(piece linePiece) bool {
		if piece.number == reported || !g.pattern.Match(piece.text) {
			return true
		}
		reported = piece.number
		line := validText(fmt.Sprintf("%s:%d: %s\n", f.Name, piece.number, g.excerpt(piece.text)))
		g.full = g.count == maxGrepMatches || g.text.Len()+len(line) > maxListing
		if !g.full {
			g.text.WriteString(line)
			g.count++
		}
		return !g.full
	})
}

// excerpt returns a short line whole, and of a long one the part around its first match.
func (g *grepSearch) excerpt(line []byte) string {
	if len(line) <= maxGrepExcerpt {
		return string(line)
	}
	from := max(0, g.pattern.FindIndex(line)[0]-maxGrepExcerpt/4)
	return strings.ToValidUTF8(string(line[from:min(len(line), from+maxGrepExcerpt)]), "") + " [part of a long line]"
}
