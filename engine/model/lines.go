package model

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	maxLine    = 4 << 20
	lineBuffer = 1 << 10
	maxDrain   = 64 << 10
)

// dataLines reduces an event stream to what go-openai reads safely: bounded data lines. It drops comments
// and blank lines, of which go-openai tolerates only so many, and which make it lose an error's message.
type dataLines struct {
	body    watchedBody
	scanner *bufio.Scanner
	pending bytes.Buffer
	sawData bool
	// reply gets plain text directly, past go-openai's patterns and copies. The order holds, because go-openai
	// reads again only once it has returned the line before.
	reply *reply
	// stray is the start of a body that is no event stream, kept to say what came instead.
	stray []byte
}

func (l *dataLines) open(body io.ReadCloser, w *watchdog, r *reply) {
	l.body, l.reply = watchedBody{body, w}, r
	l.scanner = bufio.NewScanner(&l.body)
	l.scanner.Buffer(make([]byte, lineBuffer), maxLine)
}

func (l *dataLines) Read(p []byte) (int, error) {
	for l.pending.Len() == 0 {
		if !l.scanner.Scan() {
			return 0, l.end()
		}
		if err := l.take(l.scanner.Bytes()); err != nil {
			return 0, err
		}
	}
	return l.pending.Read(p)
}

func (l *dataLines) take(line []byte) error {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch string(field) {
	case "", "event", "id", "retry":
	case "error":
		// Some releases of llama.cpp report errors in a field of their own.
		return streamError(value)
	case "data":
		if len(value) == 0 || l.reply.addFramed(value) {
			return nil
		}
		l.sawData = true
		l.pending.WriteString("data:")
		if bytes.HasPrefix(value, []byte(`{"error":`)) {
			// The space hides the line from go-openai, which would wait for another and drop the details.
			l.pending.WriteString("{ ")
			value = value[1:]
		}
		l.pending.Write(value)
		l.pending.WriteByte('\n')
	default:
		if !l.sawData {
			l.stray = append(l.stray, line[:min(len(line), maxErrorBody-len(l.stray))]...)
		}
	}
	return nil
}

func (l *dataLines) end() error {
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return &Error{Message: fmt.Sprintf("sent a line of more than %d MiB", maxLine>>20)}
	case err != nil:
		return err
	case l.sawData || len(l.stray) == 0:
		return io.EOF
	case bytes.HasPrefix(l.stray, []byte("{")) && bytes.Contains(l.stray, []byte(`"error"`)):
		return streamError(l.stray)
	}
	return transient("did not answer with an event stream, so check baseUrl; it sent: %s", l.stray)
}

// drain reads to the end of the body, without which the connection is not used again.
func (l *dataLines) drain() { _, _ = io.CopyN(io.Discard, &l.body, maxDrain) }

func (l *dataLines) Close() error { return l.body.Close() }

// watchedBody counts any byte as a sign of life, even a comment's.
type watchedBody struct {
	io.ReadCloser
	watchdog *watchdog
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.watchdog.feed()
	return b.ReadCloser.Read(p)
}
