package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// newTransport returns a transport whose requests fail when next to nothing has
// moved for the timeout. A limit on the whole request could not tell a stalled
// transfer from a large one.
func newTransport(timeout time.Duration) http.RoundTripper {
	dialer := &net.Dialer{Timeout: timeout}
	return impatientTransport{timeout, &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatientConn{conn, timeout}, nil
		},
		IdleConnTimeout:       timeout,
		ResponseHeaderTimeout: timeout,
		DisableCompression:    true, // offsets must count stored bytes
	}}
}

type impatientTransport struct {
	timeout time.Duration
	http.RoundTripper
}

func (t impatientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	answer, err := t.RoundTripper.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	answer.Body = &impatientBody{ReadCloser: answer.Body, timeout: t.timeout, cancel: cancel}
	return answer, nil
}

// leastProgress is how many bytes of an answer must come within each timeout. Only the
// time that is spent waiting for them counts, so a rate limit does not.
const leastProgress = 4 << 10

type impatientBody struct {
	io.ReadCloser
	timeout, waited time.Duration
	got             int
	cancel          context.CancelFunc
}

func (b *impatientBody) Read(p []byte) (int, error) {
	start, timer := time.Now(), time.AfterFunc(b.timeout-b.waited, b.cancel)
	n, err := b.ReadCloser.Read(p)
	if !timer.Stop() && err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: under %d bytes came in %s", os.ErrDeadlineExceeded, leastProgress, b.timeout)
	}
	if b.got, b.waited = b.got+n, b.waited+time.Since(start); b.got >= leastProgress {
		b.got, b.waited = 0, 0
	}
	return n, err
}

func (b *impatientBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

// send makes a request, and returns its answer only if that is a success.
func send(ctx context.Context, client *http.Client, method, address string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("User-Agent", "salesrank")
	request.Header.Set("Accept-Encoding", "identity") // with none named, a server may choose any
	answer, err := client.Do(request)
	if err != nil { // unwrapped, because url.Error repeats the query
		return nil, errors.Unwrap(err)
	}
	switch answer.StatusCode {
	case http.StatusOK, http.StatusPartialContent:
		return answer, nil
	case http.StatusNoContent:
		if method != http.MethodGet {
			return answer, nil
		}
		err = errors.New("HTTP 204 No Content")
	case http.StatusNotModified:
		err = ErrUnchanged
	case http.StatusNotFound, http.StatusGone:
		err = fs.ErrNotExist
	case http.StatusPreconditionFailed:
		err = errCondition
	default:
		err = fmt.Errorf("HTTP %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	_ = answer.Body.Close()
	return nil, err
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

func rangeFrom(offset, size int64) http.Header {
	if size > 0 {
		return http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", offset, offset+size-1)}}
	}
	if offset == 0 {
		return nil
	}
	return http.Header{"Range": {fmt.Sprintf("bytes=%d-", offset)}}
}
