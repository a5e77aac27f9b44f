package sidecar

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
)

// A rig is a server on loopback over a shop whose versions the test decides.
// Every exchange through it is checked against the OpenAPI document.
type rig struct {
	*clienttest.Shop
	t      *testing.T
	server *Server
	base   string
	http   *http.Client
}

func newRig(t *testing.T, options Options, clientOptions ...client.Option) *rig {
	t.Helper()
	shop := clienttest.NewShop(t, clientOptions...)
	r := serveRig(t, shop.Client, options)
	r.Shop = shop
	return r
}

// serveRig is newRig for a client that the test fills some other way.
func serveRig(t *testing.T, c *client.Client, options Options) *rig {
	t.Helper()
	r := &rig{t: t, server: newServer(t, c, options), http: &http.Client{Transport: &http.Transport{}}}
	r.base = "http://" + start(t, "127.0.0.1:0", r.server.Serve).String()
	t.Cleanup(r.http.CloseIdleConnections)
	return r
}

func newServer(t testing.TB, c *client.Client, options Options) *Server {
	t.Helper()
	server, err := New(c, options)
	check(t, err)
	t.Cleanup(server.Close)
	return server
}

// start serves until the test ends.
func start(t testing.TB, address string, serve func(context.Context, net.Listener) error) net.Addr {
	t.Helper()
	ln, err := Listen(address)
	check(t, err)
	done := make(chan error)
	go func() { done <- serve(t.Context(), ln) }()
	t.Cleanup(func() { check(t, <-done) })
	return ln.Addr()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually polls, since the tests share their machine.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never:", what)
		}
	}
}

type reply struct {
	t      *testing.T
	target string
	status int
	header http.Header
	body   string
}

// do sends a request, with headers as name and value in turn.
func (r *rig) do(method, target, body string, headers ...string) reply {
	r.t.Helper()
	request, err := http.NewRequest(method, r.base+target, strings.NewReader(body))
	check(r.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.http.Do(request)
	check(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(r.t, err)
	got := reply{r.t, fmt.Sprintf("%s %.100s", method, target), response.StatusCode, response.Header, string(text)}
	checkAgainstDocument(r.t, request, got)
	return got
}

// get fetches what must succeed.
func (r *rig) get(target string) reply {
	r.t.Helper()
	return r.do("GET", target, "").is(200)
}

func (r reply) is(status int, parts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s: status %d, want %d: %.500s", r.target, r.status, status, r.body)
	}
	return r.has(parts...)
}

func (r reply) has(parts ...string) reply {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.t.Errorf("%s: the answer lacks %s:\n%.2000s", r.target, part, r.body)
		}
	}
	return r
}

// answer has the members of all the lookups' answers.
type answer struct {
	Version, Category, Name, Product string
	Total                            int
	Rows, Climbers, Entries          []row
	Badge                            *badge
	Badges                           []badge
	Products, Versions, Categories   []answer
}

type row struct {
	Rank, Previous int
	Product        string
}

type badge struct {
	Category, Name, Path, Label, Headline string
	Rank, Of, Previous                    int
}

func (r reply) answer() (a answer) {
	r.t.Helper()
	check(r.t, json.Unmarshal([]byte(r.body), &a))
	return a
}

// wantRows compares rows with a text such as "1:a 2:b".
func wantRows(t *testing.T, rows []row, want string) {
	t.Helper()
	var got []string
	for _, r := range rows {
		got = append(got, fmt.Sprintf("%d:%s", r.Rank, r.Product))
	}
	if got := strings.Join(got, " "); got != want {
		t.Errorf("rows are %q, want %q", got, want)
	}
}

func overall(products ...string) clienttest.List {
	return clienttest.List{Category: client.Overall, Products: products}
}

func numbered(n int) []string {
	products := make([]string, n)
	for i := range products {
		products[i] = fmt.Sprint("p", i+1)
	}
	return products
}

var (
	nine = time.Date(2025, time.December, 25, 21, 0, 0, 0, time.UTC)
	ten  = nine.Add(time.Hour)
)

// twoHours publishes a small shop in which the helmet climbs and the cap arrives.
func (r *rig) twoHours() (before, now string) {
	before = r.PublishAt(nine, overall("ball", "kettle", "visor", "helmet"),
		clienttest.List{Category: "sport", Name: "Sports", Products: []string{"ball", "visor", "helmet"}},
		clienttest.List{Category: "hats", Name: "Helmets", Parent: "sport", Products: []string{"visor", "helmet"}})
	now = r.PublishAt(ten, overall("ball", "helmet", "kettle", "visor", "cap"),
		clienttest.List{Category: "sport", Name: "Sports", Products: []string{"ball", "helmet", "visor", "cap"}},
		clienttest.List{Category: "hats", Name: "Helmets", Parent: "sport", Products: []string{"helmet", "visor", "cap"}},
		clienttest.List{Category: "unsold", Name: "Sleds", Parent: "sport"})
	return before, now
}
