package config

import (
	"errors"
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	// maxNodes counts values with aliases expanded, where a few lines can mean billions.
	maxNodes = 100_000
	// maxDepth protects the parser, whose cost is quadratic in the nesting.
	maxDepth = 64
)

type shape int

const (
	null shape = iota
	scalar
	list
	mapping
)

// node is a YAML value with its aliases and merges resolved.
type node struct {
	shape    shape
	line     int
	key      string // within a mapping
	text     string // a scalar as written
	value    any    // a scalar as YAML types it
	children []node
	size     int
}

// parseTree reports faults in its own words: the YAML library's errors quote the file.
func parseTree(text string) (node, error) {
	tokens := lexer.Tokenize(text)
	if err := checkDepth(tokens); err != nil {
		return node{}, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		const advice = "not valid YAML: check the quotes and brackets, indent with spaces, and put a space after each colon"
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			return node{}, fmt.Errorf("line %d: %s", syntax.GetToken().Position.Line, advice)
		}
		return node{}, errors.New(advice)
	}
	var root node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.shape != null {
			return node{}, fmt.Errorf("line %d: a second YAML document starts: remove the --- before it", lineOf(doc.Body))
		}
		if root, err = (anchors{}).build(doc.Body); err != nil {
			return node{}, err
		}
	}
	return root, nil
}

func checkDepth(tokens token.Tokens) error {
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if depth > maxDepth {
			return fmt.Errorf("line %d: brackets are nested more than %d deep", t.Position.Line, maxDepth)
		}
	}
	return nil
}

func lineOf(source ast.Node) int { return source.GetToken().Position.Line }

type anchors map[string]node

func (a anchors) build(source ast.Node) (n node, err error) {
	n = node{line: lineOf(source)}
	switch source := source.(type) {
	case *ast.NullNode:
		n.text = source.GetToken().Value
	case *ast.LiteralNode:
		n.shape, n.text, n.value = scalar, source.Value.Value, source.Value.Value
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		n.shape, n.text, n.value = scalar, source.GetToken().Value, source.(ast.ScalarNode).GetValue()
	case *ast.AnchorNode:
		n, err = a.build(source.Value)
		a[source.Name.GetToken().Value] = n
	case *ast.AliasNode:
		target, ok := a[source.Value.GetToken().Value]
		if !ok {
			return n, fmt.Errorf("line %d: the alias has no anchor before it; text that starts with * needs quotes", n.line)
		}
		n = target
	case *ast.SequenceNode:
		n.shape = list
		n.children, err = a.items(source)
	case *ast.MappingNode:
		n.shape = mapping
		n.children, err = a.entries(source)
	default:
		err = fmt.Errorf("line %d: YAML tags, .inf and .nan are not supported; text that starts with ! needs quotes", n.line)
	}
	n.size = 1
	for _, child := range n.children {
		n.size += child.size
	}
	if err == nil && n.size > maxNodes {
		err = fmt.Errorf("line %d: the file expands to more than %d values", lineOf(source), maxNodes)
	}
	return n, err
}

func (a anchors) items(source *ast.SequenceNode) (items []node, err error) {
	items = make([]node, len(source.Values))
	for i, value := range source.Values {
		if items[i], err = a.build(value); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (a anchors) entries(source *ast.MappingNode) ([]node, error) {
	var entries, merged []node
	lines := map[string]int{}
	for _, pair := range source.Values {
		entry, err := a.build(pair.Value)
		if err != nil {
			return nil, err
		}
		entry.key, entry.line = pair.Key.GetToken().Value, lineOf(pair.Key)
		if first, taken := lines[entry.key]; taken {
			return nil, fmt.Errorf("line %d: key %s is already given on line %d", entry.line, shown(entry.key), first)
		}
		lines[entry.key] = entry.line
		switch {
		case !pair.Key.IsMergeKey():
			entries = append(entries, entry)
		case entry.shape == mapping:
			merged = entry.children
		default:
			return nil, fmt.Errorf("line %d: << takes one mapping", entry.line)
		}
	}
	for _, entry := range merged {
		if lines[entry.key] == 0 {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// plain returns the value as encoding/json would hold it, for keys whose shape is the provider's business.
func (n node) plain() any {
	switch n.shape {
	case list:
		items := make([]any, len(n.children))
		for i, child := range n.children {
			items[i] = child.plain()
		}
		return items
	case mapping:
		entries := make(map[string]any, len(n.children))
		for _, child := range n.children {
			entries[child.key] = child.plain()
		}
		return entries
	}
	return n.value
}
