package console

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

const outside = `target="_blank" rel="noopener noreferrer">`

var markdownCases = []struct{ text, want string }{
	{"**a** `<b>`\nc", "<strong>a</strong> <code>&lt;b&gt;</code><br>\nc"},
	{"# a\r\n\r\n- b\r\n", "<h1>a</h1>\n<ul>\n<li>b</li>"},
	{"|a|\n|-:|\n|1|", `<td align="right">1</td>`},
	{"<script>alert(1)</script>", "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>"},
	{"a <img src=x onerror=alert(1)> <!-- b -->", "a &lt;img src=x onerror=alert(1)&gt; &lt;!-- b --&gt;"},
	{"```\"><b>\nx\n```", "x\n</code></pre>"},
	{`[a](HTTPS://example.com/?b=1&c="2" "title")`, `<a href="HTTPS://example.com/?b=1&amp;c=%222%22" ` + outside + "a</a>"},
	{"see https://example.com/a.", outside + "https://example.com/a</a>."},
	{"<a@example.com>", `href="mailto:a@example.com"`},
	{"![cat](https://example.com/a.png)", `<a href="https://example.com/a.png" class="image" ` + outside + "cat</a>"},
	{"![](https://example.com/a.png)", outside + "https://example.com/a.png</a>"},
	{"[![cat](https://example.com/a.png)](https://example.com/)", `<p><a href="https://example.com/" ` + outside + "cat</a></p>"},
	{"[a](javascript:alert(1))", "<p>a</p>"},
	{"[a](JaVa&#83;cript&colon;alert(1))", "<p>a</p>"},
	{"[a](<java\tscript:alert(1)>)", "<p>a</p>"},
	{"[a]\n\n[a]: vbscript:b", "<p>a</p>"},
	{"<javascript:alert(1)>", "<p>javascript:alert(1)</p>"},
	{"![a](data:image/png;base64,AAAA)", "<p>a</p>"},
	{"[a](/sessions) [b](//example.com) [c](file:///etc) [d](http:sessions)", "<p>a b c d</p>"},
}

func TestMarkdown(t *testing.T) {
	for _, c := range markdownCases {
		if got := Markdown(c.text); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %q, want it to hold %q", c.text, got, c.want)
		}
	}
}

func TestCostlyMarkdownStaysPlain(t *testing.T) {
	for name, text := range map[string]string{
		"long":          strings.Repeat("a", maxMarkdownBytes),
		"padded table":  strings.Repeat("a|", 5000) + "\n" + strings.Repeat("-|", 5000) + strings.Repeat("\na", 5000),
		"open links":    strings.Repeat("[](", 20000),
		"open emphasis": strings.Repeat("*a_ \n\u00a0\n", 8000),
		"deep":          strings.Repeat("> - ", 5000) + "a",
		"one address":   "[a]: https://example.com/" + strings.Repeat("a", 2000) + "\n\n" + strings.Repeat("[a] ", 5000),
	} {
		text += "\n\n<b>"
		if got := Markdown(text); got != `<p class="plain">`+html.EscapeString(text)+"</p>\n" {
			t.Errorf("%s: got %.100q", name, got)
		}
	}
}

func TestLongMarkdownIsRendered(t *testing.T) {
	section := "## Part\n\n" + strings.Repeat("- **a_b** [c](https://example.com)\n", 20) + "\n|a|b|\n|-|-|\n" + strings.Repeat("|1|2|\n", 20) + "\n"
	if got := strings.Count(Markdown(strings.Repeat(section, 70)), "<table>"); got != 70 {
		t.Errorf("got %d tables, want 70", got)
	}
}

// FuzzMarkdown checks that no text gives an element, an attribute or an address outside a short list.
func FuzzMarkdown(f *testing.F) {
	for _, c := range markdownCases {
		f.Add(c.text)
	}
	elements := strings.Fields("a blockquote br code del em h1 h2 h3 h4 h5 h6 hr input li ol p pre strong table tbody td th thead tr ul")
	attributes := strings.Fields("align checked class disabled href rel start target type")
	f.Fuzz(func(t *testing.T, text string) {
		tokens := html.NewTokenizer(strings.NewReader(Markdown(text)))
		for tokens.Next() != html.ErrorToken {
			token := tokens.Token()
			if token.Type != html.TextToken && !slices.Contains(elements, token.Data) {
				t.Errorf("%q gave %s", text, token)
			}
			for _, attribute := range token.Attr {
				scheme, _, _ := strings.Cut(strings.ToLower(attribute.Val), ":")
				if !slices.Contains(attributes, attribute.Key) || attribute.Key == "href" && !slices.Contains([]string{"http", "https", "mailto"}, scheme) {
					t.Errorf("%q gave %s", text, token)
				}
			}
		}
	})
}
