package sidecar

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/salesrank/salesrank/client/clienttest"
)

// starved fails its first accepts as a process with no descriptors left does.
type starved struct {
	net.Listener
	failures int
}

func (s *starved) Accept() (net.Conn, error) {
	if s.failures--; s.failures >= 0 {
		return nil, &net.OpError{Op: "accept", Err: os.NewSyscallError("accept", syscall.EMFILE)}
	}
	return s.Listener.Accept()
}

func TestServingOutlastsAShortageOfDescriptors(t *testing.T) {
	server := newServer(t, clienttest.New(t, overall("a")), Options{})
	address := start(t, "127.0.0.1:0", func(ctx context.Context, ln net.Listener) error { return server.Serve(ctx, &starved{ln, 2}) })
	dial(t, address.String()).exchange("GET /v1/badges?product=a HTTP/1.1\r\nHost: x\r\n\r\n").is(200, "#1 overall")
}

func TestEachPhaseHasItsOwnTimeout(t *testing.T) {
	const timeout, idleTimeout = 50 * time.Millisecond, 200 * time.Millisecond
	ln, err := Listen("127.0.0.1:0")
	check(t, err)
	defer ln.Close()
	l := &listener{Listener: ln}
	go l.watch(t.Context(), timeout, idleTimeout)
	for p, least := range map[phase]time.Duration{waiting: timeout, idle: idleTimeout} {
		dial(t, ln.Addr().String())
		c, err := l.Accept()
		check(t, err)
		start := time.Now()
		c.(*conn).enter(p)
		if _, err := c.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(start) < least {
			t.Errorf("phase %d: %v after %v", p, err, time.Since(start))
		}
		check(t, c.Close())
	}
	for c := range l.conns.Range {
		t.Errorf("%v is closed and still watched", c)
	}
}

func TestASlowAnswerIsNotTheClientsFault(t *testing.T) {
	t.Parallel()
	server := newServer(t, clienttest.New(t, overall("a")), Options{})
	server.timeout = time.Second
	server.routes["/healthz"].answer = func(s *Server, c *call) error {
		time.Sleep(2 * s.timeout)
		return s.alive(c)
	}
	dial(t, start(t, "127.0.0.1:0", server.Serve).String()).exchange("GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n").is(200, "version")
}

func TestIdleConnectionsKeepNoLargeBodies(t *testing.T) {
	products := numbered(1000)
	for i := range products {
		products[i] += strings.Repeat("x", 1000)
	}
	server := newServer(t, clienttest.New(t, overall(products...)), Options{})
	address := start(t, "127.0.0.1:0", server.Serve).String()
	body := `{"products":["` + strings.Join(products, `","`) + `"]}`
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const connections = 40
	before := heap()
	for range connections {
		w := dial(t, address)
		w.exchange(fmt.Sprintf("POST /v1/badges HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(body), body)).is(200, "#1,000 overall")
		w.exchange("GET /v1/ranking?size=1000 HTTP/1.1\r\nHost: x\r\nIf-None-Match: *\r\n\r\n").is(304)
		w.exchange("GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n").is(200)
	}
	if each := (heap() - before) / connections; each > len(body)/2 {
		t.Errorf("each connection holds %d bytes", each)
	}
}
