package http

// maxNesting keeps a body far below the depth at which SQLite and Go refuse to read the event that holds it.
const maxNesting = 128

// tooDeep reports whether JSON text has more than maxNesting arrays and objects inside each other.
func tooDeep(raw []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(raw) && depth <= maxNesting; i++ {
		switch c := raw[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxNesting
}
