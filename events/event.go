// Package events is the vocabulary of Remote-Task. It does no I/O.
//
// The JSON form of every type here is a storage format. Fields may be added; none may change its meaning.
package events

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"unicode/utf8"
)

// Type names a kind of event, as subject/what-happened.
type Type string

// Data is the payload of an event: a pointer to one of this package's event structs.
type Data interface{ Type() Type }

// dataVersion is the version of every payload that this release writes, and the highest that it reads.
const dataVersion = 1

// Event is one entry of a stream.
type Event struct {
	Stream  string          `json:"-"`
	Seq     int64           `json:"seq"`
	Type    Type            `json:"type"`
	Version int             `json:"version"`
	At      int64           `json:"at"`
	JSON    json.RawMessage `json:"data"`
	Hash    string          `json:"hash"`
	// ErasedDigest is set only on an erased event: the digest of the data that it held.
	ErasedDigest string `json:"erasedDigest,omitempty"`
	// Data is JSON, decoded. It is nil for an erased event, and until Decode is called.
	Data Data `json:"-"`
}

// End is past every sequence number.
const End = math.MaxInt64

// Head is the end of a stream, which the next event chains to. The zero Head is an empty stream's.
type Head struct {
	Seq  int64  `json:"seq"`
	Hash string `json:"hash"`
}

// Head returns the head of a stream that ends with e.
func (e *Event) Head() Head { return Head{Seq: e.Seq, Hash: e.Hash} }

// New returns the event that follows head. Its Data is what the bytes that will be stored decode to, so
// whoever folds it now sees exactly what a replay will.
func New(stream string, head Head, at int64, data Data) (Event, error) {
	return NewBy("", stream, head, at, data)
}

// NewBy is New for an event that may have an actor.
func NewBy(actor, stream string, head Head, at int64, data Data) (Event, error) {
	encoded, err := Marshal(data)
	if err == nil {
		err = checkNesting(encoded)
	}
	if err != nil {
		return Event{}, fmt.Errorf("encode %s: %w", data.Type(), err)
	}
	e := Event{Stream: stream, Seq: head.Seq + 1, Type: data.Type(), Version: dataVersion, At: at, JSON: withActor(encoded, actor)}
	e.Hash = e.ChainHash(head.Hash)
	blank, known := vocabulary[e.Type]
	// A nil RawMessage is stored as null, and comes back as those four bytes.
	if known && !bytes.Contains(encoded, []byte(`:null`)) {
		e.Data = blank()
		copied := reflect.ValueOf(e.Data).Elem()
		copied.Set(reflect.ValueOf(data).Elem())
		if detach(copied) {
			return e, nil
		}
	}
	return e, e.Decode()
}

// maxNesting is the deepest JSON that SQLite can look into. A deeper event would fail every query that met it.
const maxNesting = 1000

// checkNesting takes valid JSON.
func checkNesting(encoded []byte) error {
	if bytes.Count(encoded, []byte("["))+bytes.Count(encoded, []byte("{")) <= maxNesting {
		return nil
	}
	tokens := json.NewDecoder(bytes.NewReader(encoded))
	tokens.UseNumber()
	for depth := 0; depth <= maxNesting; {
		token, err := tokens.Token()
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if err != nil || depth == 0 {
			return err
		}
	}
	return fmt.Errorf("its JSON is nested more than %d deep", maxNesting)
}

// detach saves decoding an event. It makes v, a shallow copy, share nothing with its original, provided that it holds
// only what encoding leaves as it is: valid text, integers, flags and JSON without white space.
func detach(v reflect.Value) bool {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if !detach(v.Field(i)) {
				return false
			}
		}
		return true
	case kind == reflect.String:
		return utf8.ValidString(v.String())
	case kind == reflect.Bool, v.CanInt():
		return true
	case v.Type() == reflect.TypeFor[json.RawMessage]() && v.Len() > 0:
		v.SetBytes(bytes.Clone(v.Bytes()))
		return !bytes.ContainsAny(v.Bytes(), " \t\r\n")
	}
	return v.IsZero()
}

// Decode fills in Data.
func (e *Event) Decode() error {
	if e.ErasedDigest != "" {
		return nil
	}
	blank, known := vocabulary[e.Type]
	if !known || e.Version > dataVersion {
		return fmt.Errorf("stream %s, seq %d: this release does not know %q version %d", e.Stream, e.Seq, e.Type, e.Version)
	}
	data := blank()
	if err := json.Unmarshal(e.JSON, data); err != nil {
		return fmt.Errorf("stream %s, seq %d: %w", e.Stream, e.Seq, err)
	}
	e.Data = data
	return nil
}

// ChainHash returns the hash that e must have if it follows an event whose hash is previous.
func (e *Event) ChainHash(previous string) string {
	digest := e.ErasedDigest
	if digest == "" {
		digest = Digest(e.JSON)
	}
	line := make([]byte, 0, 256)
	line = append(append(line, previous...), '\n')
	line = append(append(line, e.Stream...), '\n')
	line = append(strconv.AppendInt(line, e.Seq, 10), '\n')
	line = append(append(line, e.Type...), '\n')
	line = append(strconv.AppendInt(line, int64(e.Version), 10), '\n')
	line = append(strconv.AppendInt(line, e.At, 10), '\n')
	return Digest(append(line, digest...))
}

// Digest returns the SHA-256 of content, in hex.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Marshal encodes value as stored JSON: <, > and & stay themselves, so that SQL's LIKE finds them.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

var vocabulary = map[Type]func() Data{}

// register makes T decodable. Each file of the vocabulary registers its own types.
func register[T any, P interface {
	*T
	Data
}]() {
	vocabulary[P(new(T)).Type()] = func() Data { return P(new(T)) }
}
