package sidecar

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
)

// acceptPause is how long a listener waits for descriptors or memory to be freed.
const acceptPause = 100 * time.Millisecond

// A listener times its connections out by looking them over now and then.
// fasthttp's own timeouts would read the clock and move a timer three times for
// each request.
type listener struct {
	net.Listener
	logger *slog.Logger
	warned time.Time
	conns  sync.Map // its keys are the open *conns
}

// Accept outlasts a shortage of descriptors, at which fasthttp would stop serving.
func (l *listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err == nil {
			c := &conn{Conn: accepted, listener: l}
			c.enter(waiting)
			l.conns.Store(c, nil)
			return c, nil
		}
		if !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) && !errors.Is(err, syscall.ENOBUFS) && !errors.Is(err, syscall.ENOMEM) {
			return nil, err
		}
		if time.Since(l.warned) > time.Minute {
			l.warned = time.Now()
			l.logger.Warn("new connections are waiting; raise the limit on open files or memory", "error", err)
		}
		time.Sleep(acceptPause)
	}
}

// watch runs until ctx ends. It fails the reads and writes of a connection that
// has been in one phase for too long, up to a tenth of the timeout late.
func (l *listener) watch(ctx context.Context, timeout, idleTimeout time.Duration) {
	ticker := time.NewTicker(timeout / 20)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		for key := range l.conns.Range {
			c := key.(*conn)
			switch step := c.step.Load(); {
			case step != c.seen:
				c.seen, c.since = step, now
			case phase(step) == waiting && now.Sub(c.since) >= timeout, phase(step) == idle && now.Sub(c.since) >= idleTimeout:
				_ = c.SetDeadline(now) // fails only if it has just been closed
			}
		}
	}
}

// A phase is what a connection is doing.
type phase uint8

const (
	waiting phase = iota // for the client to send a request, or to take an answer
	working              // on an answer, for as long as that takes
	idle                 // between requests
)

type conn struct {
	net.Conn
	listener *listener
	step     atomic.Uint64 // how many phases it has entered, then the last in the low byte

	seen  uint64 // the step at watch's last look
	since time.Time
}

func (c *conn) enter(p phase) { c.step.Store((c.step.Load()>>8+1)<<8 | uint64(p)) }

func (c *conn) Close() error {
	c.listener.conns.Delete(c)
	return c.Conn.Close()
}

// follow is fasthttp's hook for a connection's state.
func follow(c net.Conn, state fasthttp.ConnState) {
	switch state {
	case fasthttp.StateActive:
		c.(*conn).enter(waiting)
	case fasthttp.StateIdle:
		c.(*conn).enter(idle)
	default:
	}
}

// untimed keeps the time that handler takes from counting against the client.
func untimed(handler fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(ctx *fasthttp.RequestCtx) {
		c := ctx.Conn().(*conn)
		c.enter(working)
		handler(ctx)
		c.enter(waiting)
	}
}
