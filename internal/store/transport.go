package store

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// newTransport returns a transport whose connections fail when nothing has
// moved for the timeout. A limit on the whole request could not tell a stalled
// transfer from a large one.
func newTransport(timeout time.Duration) *http.Transport {
	dialer := &net.Dialer{Timeout: timeout}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatientConn{conn, timeout}, nil
		},
		IdleConnTimeout:    timeout,
		DisableCompression: true, // offsets must count stored bytes
	}
}

type impatientConn struct {
	net.Conn
	timeout time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // on a closed connection, Read fails too
	return c.Conn.Read(p)
}

// Write extends the read deadline as well: net/http already waits for the
// answer while it sends a request.
func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}

// bodyFrom returns the answer to a request for the bytes from offset on,
// whether or not the server honoured the range.
func bodyFrom(body io.ReadCloser, header http.Header, offset int64) (io.ReadCloser, error) {
	var err error
	if sent := header.Get("Content-Range"); sent == "" {
		_, err = io.CopyN(io.Discard, body, offset)
	} else if !strings.HasPrefix(sent, fmt.Sprintf("bytes %d-", offset)) {
		err = fmt.Errorf("asked for the bytes from %d and was sent %.60q", offset, sent)
	}
	if err != nil {
		_ = body.Close()
		return nil, err
	}
	return body, nil
}
