package sidecar

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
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
