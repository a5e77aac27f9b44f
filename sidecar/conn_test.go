package sidecar

import (
	"context"
	"errors"
	"fmt"
	"io"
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

func TestLazyDeadlinesAreExact(t *testing.T) {
	ln, err := Listen("127.0.0.1:0")
	check(t, err)
	defer ln.Close()
	peer := dial(t, ln.Addr().String()).conn
	conn, err := (&listener{Listener: ln}).Accept()
	check(t, err)
	defer conn.Close()

	const brief = 50 * time.Millisecond
	for _, first := range []time.Duration{-brief, brief, time.Hour} {
		wanted := time.Now().Add(2 * brief)
		check(t, errors.Join(conn.SetDeadline(time.Now().Add(first)), conn.SetDeadline(wanted)))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Now().Before(wanted) {
			t.Errorf("after a deadline %v away: %v, %v early", first, err, time.Until(wanted))
		}
	}

	// The timer runs out in the middle of a write that is larger than the kernel's buffers.
	const size = 32 << 20
	check(t, errors.Join(conn.SetDeadline(time.Time{}), conn.SetDeadline(time.Now().Add(brief)), conn.SetDeadline(time.Now().Add(time.Minute))))
	received := make(chan int64)
	time.AfterFunc(2*brief, func() {
		n, _ := io.Copy(io.Discard, peer)
		received <- n
	})
	n, err := conn.Write(make([]byte, size))
	conn.Close()
	if got := <-received; n != size || got != size || err != nil {
		t.Errorf("wrote %d bytes and %d arrived: %v", n, got, err)
	}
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
