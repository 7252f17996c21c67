package model

import (
	"bytes"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"
)

// Every open stream holds both buffers. Larger reads and writes go around them.
const (
	writeBuffer = 1 << 10
	readBuffer  = 2 << 10
)

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 15 * time.Second,
		ForceAttemptHTTP2:   true,
		// Every running session may hold a connection, and wants it again for its next step.
		MaxIdleConnsPerHost:    4096,
		IdleConnTimeout:        90 * time.Second,
		DisableCompression:     true,
		WriteBufferSize:        writeBuffer,
		ReadBufferSize:         readBuffer,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

func newClient(p Provider, transport http.RoundTripper) *openai.Client {
	a := &adapter{transport: transport, header: http.Header{"User-Agent": {"remote-task"}}}
	for name, value := range p.Headers {
		a.header.Set(name, strings.TrimSpace(value))
	}
	config := openai.DefaultConfig("")
	config.BaseURL, config.HTTPClient = p.BaseURL, a
	return openai.NewClientWithConfig(config)
}

// adapter sits between go-openai and the network. Going out, it swaps go-openai's body for the encoder's
// bytes. Coming back, it takes over failures, and hands on only the stream's data lines.
// It calls the transport directly, so no redirect is followed and a key goes nowhere but to baseUrl.
type adapter struct {
	transport http.RoundTripper
	header    http.Header
}

type exchangeKey struct{}

func (a *adapter) Do(request *http.Request) (*http.Response, error) {
	x := request.Context().Value(exchangeKey{}).(*exchange)
	x.sent = true
	request.Header.Del("Connection")
	if x.key != "" {
		request.Header.Set("Authorization", "Bearer "+x.key)
	}
	maps.Copy(request.Header, a.header)
	request.ContentLength = int64(len(x.body))
	request.Body = bodyReader(x.body)
	request.GetBody = func() (io.ReadCloser, error) { return bodyReader(x.body), nil }

	response, err := a.transport.RoundTrip(request)
	x.body = nil
	if err != nil {
		return nil, transient("could not be reached: %v", err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer func() { _ = response.Body.Close() }()
		return nil, statusError(response)
	}
	x.lines.open(response.Body, &x.watchdog, &x.reply)
	response.Body = &x.lines
	return response, nil
}

// bodyReader reads a request's body. net/http keeps the reader until the reply ends, so a large body gets
// one that lets go of it. A small one gets the type that net/http sends in one write with the header.
func bodyReader(body []byte) io.ReadCloser {
	if len(body) <= writeBuffer {
		return io.NopCloser(bytes.NewReader(body))
	}
	return io.NopCloser(&releasingReader{body})
}

type releasingReader struct{ rest []byte }

func (r *releasingReader) Read(p []byte) (int, error) {
	n := copy(p, r.rest)
	if r.rest = r.rest[n:]; len(r.rest) == 0 {
		r.rest = nil
		return n, io.EOF
	}
	return n, nil
}
