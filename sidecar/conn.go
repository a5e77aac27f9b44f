package sidecar

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"syscall"
	"time"
)

// acceptPause is how long a listener waits for descriptors or memory to be freed.
const acceptPause = 100 * time.Millisecond

// A listener outlasts a shortage of descriptors, at which fasthttp would stop
// serving, and gives its sockets lazy deadlines.
type listener struct {
	net.Listener
	logger *slog.Logger
	warned time.Time
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		switch c := conn.(type) {
		case *net.TCPConn:
			return &lazyConn{socket: c}, err
		case *net.UnixConn:
			return &lazyConn{socket: c}, err
		}
		if !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) && !errors.Is(err, syscall.ENOBUFS) && !errors.Is(err, syscall.ENOMEM) {
			return conn, err // TLS, for one, cannot write on after a deadline
		}
		if time.Since(l.warned) > time.Minute {
			l.warned = time.Now()
			l.logger.Warn("new connections are waiting; raise the limit on open files or memory", "error", err)
		}
		time.Sleep(acceptPause)
	}
}

// A socket is a connection that can hang up one direction.
type socket interface {
	net.Conn
	CloseWrite() error
}

// A lazyConn keeps its deadlines exactly, but moves the runtime's timer to a
// later time only once it has run out. fasthttp sets three for each request,
// all from the goroutine that reads and writes.
type lazyConn struct {
	socket
	read, write deadline
}

// A deadline's timer is never armed later than is wanted. A zero time is never.
type deadline struct{ wanted, armed time.Time }

// set reports whether the timer must be moved now.
func (d *deadline) set(t time.Time) bool {
	if d.wanted = t; t.IsZero() || d.armed.IsZero() || t.Before(d.armed) {
		d.armed = t
		return true
	}
	return false
}

// early reports whether err came of a timer that must now be moved.
func (d *deadline) early(err error) bool {
	if err == nil || d.armed.Equal(d.wanted) || !errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	d.armed = d.wanted
	return true
}

func (c *lazyConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *lazyConn) SetReadDeadline(t time.Time) error {
	if c.read.set(t) {
		return c.socket.SetReadDeadline(t)
	}
	return nil
}

func (c *lazyConn) SetWriteDeadline(t time.Time) error {
	if c.write.set(t) {
		return c.socket.SetWriteDeadline(t)
	}
	return nil
}

func (c *lazyConn) Read(p []byte) (int, error) {
	n, err := c.socket.Read(p)
	if c.read.early(err) && c.socket.SetReadDeadline(c.read.armed) == nil {
		return c.socket.Read(p)
	}
	return n, err
}

func (c *lazyConn) Write(p []byte) (int, error) {
	n, err := c.socket.Write(p)
	if c.write.early(err) && c.socket.SetWriteDeadline(c.write.armed) == nil {
		rest, err := c.socket.Write(p[n:])
		return n + rest, err
	}
	return n, err
}
