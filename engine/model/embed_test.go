package model

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/remotetask/remote-task/events"
)

func TestEmbed(t *testing.T) {
	for name, c := range map[string]struct {
		status        int
		body, failure string
	}{
		"out of order": {200, `{"data":[{"index":1,"embedding":[2]},{"index":0,"embedding":[1]}]}`, ""},
		"no indexes":   {200, `{"data":[{"embedding":[1]},{"embedding":[2]}]}`, ""},
		"too few":      {200, `{"data":[{"embedding":[1]}]}`, "1 vectors came for 2 texts"},
		"bad index":    {200, `{"data":[{"embedding":[1]},{"index":7,"embedding":[2]}]}`, "index 7"},
		"uneven":       {200, `{"data":[{"embedding":[1]},{"embedding":[2,3]}]}`, "differ in length"},
		"a web page":   {200, `<html>`, "gave no embeddings"},
		"redirect":     {307, ``, "redirects are not followed"},
		"echoed key":   {401, `{"error":{"message":"bad key hunter22"}}`, `provider "p" answered 401: bad key [redacted]`},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if r.URL.Path != "/v1/embeddings" || r.Header.Get("Authorization") != "Bearer hunter22" || r.Header.Get("X-Team") != "blue" ||
					!strings.Contains(string(body), `"model":"unlisted"`) {
					t.Errorf("got %s %v %s", r.URL, r.Header, body)
				}
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			}))
			defer server.Close()
			provider := Provider{BaseURL: server.URL + "/v1", APIKeyEnv: "KEY", Headers: map[string]string{"X-Team": "blue"}, Models: []Spec{{ID: "chat"}}}
			catalog, err := NewCatalog(Config{Providers: map[string]Provider{"p": provider}, DefaultProvider: "p", Getenv: func(string) string { return "hunter22" }})
			if err != nil {
				t.Fatal(err)
			}
			defer catalog.Close()
			embedder, err := catalog.Embedder(events.Model{Model: "unlisted"})
			if err != nil {
				t.Fatal(err)
			}
			vectors, _, err := embedder.Embed(t.Context(), []string{"one", "two"})
			if c.failure == "" {
				if err != nil || !reflect.DeepEqual(vectors, [][]float32{{1}, {2}}) {
					t.Errorf("got %v, %v", vectors, err)
				}
			} else if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), c.failure) {
				t.Errorf("got %v, want an *Error with %q", err, c.failure)
			}
		})
	}
}
