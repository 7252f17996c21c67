package model

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// inProcess is a transport whose requests go to a handler, through a pipe.
type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	body := &pipeBody{PipeReader: reader, cancel: cancel}
	w := &pipeResponse{PipeWriter: writer, header: http.Header{}, head: make(chan *http.Response, 1)}
	body.serving.Go(func() {
		defer func() {
			w.WriteHeader(http.StatusOK)
			if cause := recover(); cause != nil {
				writer.CloseWithError(fmt.Errorf("the handler panicked: %v", cause))
			}
			// A handler that returns because it was cancelled has not ended its reply.
			writer.CloseWithError(ctx.Err())
		}()
		t.handler.ServeHTTP(w, request.WithContext(ctx))
	})
	response := <-w.head
	response.Body = body
	return response, nil
}

type pipeResponse struct {
	*io.PipeWriter
	header http.Header
	head   chan *http.Response
	once   sync.Once
}

func (w *pipeResponse) Header() http.Header { return w.header }

func (w *pipeResponse) WriteHeader(status int) {
	w.once.Do(func() { w.head <- &http.Response{StatusCode: status, Header: w.header.Clone()} })
}

func (w *pipeResponse) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.PipeWriter.Write(p)
}

func (w *pipeResponse) Flush() { w.WriteHeader(http.StatusOK) }

type pipeBody struct {
	*io.PipeReader
	cancel  context.CancelFunc
	serving sync.WaitGroup
}

// Close ends the handler and waits for it.
func (b *pipeBody) Close() error {
	b.cancel()
	b.serving.Wait()
	return b.PipeReader.Close()
}
