package fleettest

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Mishap is something that happens to one request.
type Mishap string

// The mishaps. Those of a body strike an upload's request, and otherwise the answer.
const (
	None       Mishap = ""
	Refused    Mishap = "refused"     // 403, which no library retries
	Busy       Mishap = "busy"        // 503
	NotFound   Mishap = "not found"   // 404
	Dropped    Mishap = "dropped"     // the connection breaks halfway through the body
	Stalled    Mishap = "stalled"     // half of the answer, then nothing
	Dripped    Mishap = "dripped"     // the answer comes a byte at a time
	Flipped    Mishap = "flipped"     // one byte of the body changes
	AnswerLost Mishap = "answer lost" // the server acts, and then the connection breaks
)

// Network is a loopback server in front of a handler, on which mishaps happen.
type Network struct {
	URL    string
	mu     sync.Mutex
	choose func(*http.Request) Mishap
}

// NewNetwork serves next until the test ends.
func NewNetwork(t testing.TB, next http.Handler) *Network {
	n := new(Network)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		befall(n.mishap(r), next, w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	n.URL = server.URL
	return n
}

// Set has choose called for each later request, one at a time. Nil ends the mishaps.
func (n *Network) Set(choose func(*http.Request) Mishap) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.choose = choose
}

// Strike has one mishap befall the request with the given number, counted from
// zero and from now. The result reports whether that request came.
func (n *Network) Strike(request int, m Mishap) (struck func() bool) {
	left := request
	n.Set(func(*http.Request) Mishap {
		if left--; left == -1 {
			return m
		}
		return None
	})
	return func() bool {
		n.Set(nil)
		return left < 0
	}
}

func (n *Network) mishap(r *http.Request) Mishap {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.choose == nil {
		return None
	}
	return n.choose(r)
}

func befall(m Mishap, next http.Handler, w http.ResponseWriter, r *http.Request) {
	statuses := map[Mishap]int{Refused: http.StatusForbidden, Busy: http.StatusServiceUnavailable, NotFound: http.StatusNotFound}
	switch upload := r.Method == http.MethodPut || strings.HasPrefix(r.URL.Path, "/upload/"); {
	case m == None:
		next.ServeHTTP(w, r)
		return
	case statuses[m] != 0:
		w.WriteHeader(statuses[m])
		return
	case upload && m == Dropped:
		panic(http.ErrAbortHandler)
	case upload && m == Flipped:
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(FlipByte(body)))
		next.ServeHTTP(w, r)
		return
	}
	answer := httptest.NewRecorder()
	next.ServeHTTP(answer, r)
	if m == AnswerLost {
		panic(http.ErrAbortHandler)
	}
	body := answer.Body.Bytes()
	maps.Copy(w.Header(), answer.Header())
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(answer.Code)
	if m == Flipped {
		_, _ = w.Write(FlipByte(body))
		return
	}
	for ; m == Dripped && len(body) > 0 && r.Context().Err() == nil; body = body[1:] {
		_, _ = w.Write(body[:1])
		_ = http.NewResponseController(w).Flush()
		time.Sleep(50 * time.Millisecond)
	}
	_, _ = w.Write(body[:len(body)/2])
	_ = http.NewResponseController(w).Flush()
	if m == Stalled {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

// DiskFault fails chosen changes to a directory. Its Fault method suits disk.Dir.
type DiskFault struct {
	At     int    // the first change to fail, counted from zero
	Crash  bool   // fail all later ones too, so that nothing is cleaned up
	Struck string // describes the first that failed
	seen   int
}

// Fault counts a change, and fails it if its turn has come.
func (d *DiskFault) Fault(op, name string) error {
	d.seen++
	if d.seen == d.At+1 {
		d.Struck = op + " " + name
	} else if d.Struck == "" || !d.Crash {
		return nil
	}
	return errDisk
}

var errDisk = errors.New("injected disk failure")
