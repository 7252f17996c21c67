package http

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A connection past the limit is kept this long at most, and only this many are.
	refusalTimeout = time.Second
	maxRefusals    = 256
)

// gate is a listener that answers 503 to the connections past a limit. It hands on the others unwrapped,
// because net/http half-closes a TCP connection to get its own refusals across.
type gate struct {
	net.Listener
	limit          int64
	open, refusing atomic.Int64
	refusals       sync.WaitGroup
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		switch {
		case err != nil:
			return nil, err
		case g.open.Load() < g.limit:
			g.open.Add(1)
			return conn, nil
		case g.refusing.Load() < maxRefusals:
			g.refusing.Add(1)
			g.refusals.Go(func() {
				defer g.refusing.Add(-1)
				g.refuse(conn)
			})
		default:
			_ = conn.Close()
		}
	}
}

// track is the server's ConnState.
func (g *gate) track(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		g.open.Add(-1)
	}
}

func (g *gate) refuse(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(refusalTimeout))
	// Clients drop an answer that comes before their request.
	if _, err := conn.Read(make([]byte, 512)); err != nil {
		return
	}
	body := fmt.Sprintf(`{"error":"the server has %d open connections (maxConnections)","code":"too-many-connections"}`+"\n", g.limit)
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	// Closing with bytes unread sends a reset, which can overtake the answer.
	_, _ = io.Copy(io.Discard, conn)
}
