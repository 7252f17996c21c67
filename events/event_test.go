package events

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/remotetask/remote-task/events/eventstest/expect"
)

// The hashes were worked out with printf and sha256sum. Stored logs depend on them, so they never change.
func TestTheChainHashIsFrozen(t *testing.T) {
	first, err := New("s", Head{}, 1700000000000, &InboxQueued{MessageID: "m", Content: "<a> & 字"})
	expect.NoError(t, err)
	second, err := New("s", first.Head(), 1700000000001, &SessionStopped{})
	expect.NoError(t, err)
	if first.Hash != "0d4bfe77d570e00317b58641f9b6de4e004ca2c7d41ee70537b6283b5f63fd2c" ||
		second.Hash != "9cdbb6af59b041d9d4652bad3f55a2e696b04555f857d01d90a9414ef3310af7" {
		t.Errorf("the hashes are %s and %s, and the first event's data is %s", first.Hash, second.Hash, first.JSON)
	}

	erased := first
	erased.JSON, erased.ErasedDigest, erased.Data = []byte("{}"), Digest(first.JSON), nil
	if err := erased.Decode(); err != nil || erased.Data != nil || erased.ChainHash("") != first.Hash {
		t.Errorf("an erased event left the chain, or decoded to %v, %v", erased.Data, err)
	}
}

func TestTheFixedNamesAreInTheVocabulary(t *testing.T) {
	for name := range strings.FieldsSeq(`session/created inbox/queued inbox/claimed turn/start step/start assistant/message tool/call
		tool/result turn/end context/injected session/paused session/resumed session/stopped session/restored`) {
		if vocabulary[Type(name)] == nil {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestNewDecodesWhatWillBeStored(t *testing.T) {
	e, err := New("s", Head{}, 1, &ToolResult{Content: "a\xffb"})
	expect.NoError(t, err)
	if got := e.Data.(*ToolResult).Content; got != "a\ufffdb" {
		t.Errorf("got %q", got)
	}
}

// fill sets some of v's text, numbers and flags, and makes some of its lists empty.
func fill(v reflect.Value, random *rand.Rand) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				fill(field, random)
			}
		}
	case random.IntN(4) == 0:
	case kind == reflect.String:
		v.SetString([]string{"a", "<\"\x00\u2028字", "b", "c", "d", "\xff"}[random.IntN(6)])
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1<<62 + 1)
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte([]string{`{"a":"<\u2028\u003c"}`, "[\"\u2028\xff\"]", `{"a": [1, 2]}`, `1.0`}[random.IntN(4)]))
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8 && random.IntN(4) == 0:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
}

func TestNewDataIsWhatAReplayDecodes(t *testing.T) {
	for name, blank := range vocabulary {
		random := rand.New(rand.NewPCG(1, 2))
		for range 200 {
			data := blank()
			fill(reflect.ValueOf(data).Elem(), random)
			live, err := New("s", Head{}, 1, data)
			expect.NoError(t, err)
			reflect.ValueOf(data).Elem().SetZero() // the caller may go on using it
			replayed := live
			if expect.NoError(t, replayed.Decode()); !reflect.DeepEqual(live.Data, replayed.Data) {
				t.Fatalf("%s is %#v, and replays as %#v", name, live.Data, replayed.Data)
			}
		}
	}
}

func TestEventsOfANewerReleaseAreNotGuessedAt(t *testing.T) {
	for _, e := range []Event{{Type: "future/thing", Version: 1}, {Type: "turn/start", Version: dataVersion + 1}} {
		e.JSON = []byte("{}")
		if err := e.Decode(); err == nil || !strings.Contains(err.Error(), string(e.Type)) {
			t.Errorf("%s version %d: got %v", e.Type, e.Version, err)
		}
	}
}
