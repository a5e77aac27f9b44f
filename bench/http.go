package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/sidecar"
)

//go:embed wrk.lua
var wrkScript []byte

const (
	wrkConnections = "32"
	wrkPaths       = 200_000
	wrkRounds      = 3
)

// A load is what wrk saw.
type load struct {
	rate, p50, p99 float64 // a second, and nanoseconds
	errors         int
}

func (l load) cells(name string, base load) []string {
	return []string{name, commas(l.rate), percent(l.rate, base.rate), nanoseconds(l.p50), nanoseconds(l.p99), fmt.Sprint(l.errors)}
}

var loadColumns = []string{"", "requests a second", "of the first row", "p50", "p99", "errors"}

func (b *bench) http() error {
	if !installed("wrk") {
		return nil
	}
	old, err := b.input(hourName(0))
	if err != nil {
		return err
	}
	current, err := b.input(hourName(1))
	if err != nil {
		return err
	}
	uniform, err := uniformQueries(current)
	if err != nil {
		return err
	}
	dir := filepath.Join(b.scratch, "versions")
	name, err := link(current, dir)
	if err != nil {
		return err
	}
	c, err := client.Open(dir)
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, stop := context.WithCancel(b.ctx)
	defer stop()
	ours, err := serveSidecar(ctx, c, sidecar.Options{})
	if err != nil {
		return err
	}

	badgePath := func() string { return "/v1/badges?product=" + url.QueryEscape(uniform.next()) }
	badges, err := b.writePaths("badges", badgePath)
	if err != nil {
		return err
	}
	body, err := typicalAnswer(ours, badgePath)
	if err != nil {
		return err
	}
	fixed, err := serveFixed(ctx, body)
	if err != nil {
		return err
	}
	loads, err := b.wrkInTurns(badges, fixed, ours)
	if err != nil {
		return err
	}
	table("`/v1/badges` under wrk, one thread and "+wrkConnections+" connections on the same cores", loadColumns...)
	row(loads[0].cells(fmt.Sprintf("fasthttp with %d fixed bytes", len(body)), loads[0])...)
	row(loads[1].cells("salesrank, uniform ids", loads[0])...)

	swapping := startSwapping(c, dir, [2]string{current, old}, name)
	swapped, err := b.wrk(badges, ours, 8*b.duration)
	swaps, err2 := swapping()
	if err := errors.Join(err, err2); err != nil {
		return err
	}
	row(swapped.cells(fmt.Sprintf("across %d swaps", swaps), loads[0])...)
	note("Across swaps, p99 is %s that without.", ratio(swapped.p99, loads[1].p99))
	return b.pageCache(ctx, c, ours)
}

// pageCache asks for the first pages of lists, the large lists and page 1 most.
func (b *bench) pageCache(ctx context.Context, c *client.Client, cached string) error {
	snapshot, err := c.Snapshot()
	if err != nil {
		return err
	}
	lists := slices.SortedStableFunc(snapshot.Categories(), func(a, b client.Category) int { return b.Size - a.Size })
	r := rand.New(rand.NewPCG(5, 0))
	list, page := rand.NewZipf(r, 1.1, 1, uint64(len(lists)-1)), rand.NewZipf(r, 3, 1, 9)
	paths, err := b.writePaths("pages", func() string {
		return fmt.Sprintf("/v1/ranking?category=%s&page=%d", url.QueryEscape(lists[list.Uint64()].ID), 1+page.Uint64())
	})
	if err != nil {
		return err
	}
	uncached, err := serveSidecar(ctx, c, sidecar.Options{PageCache: new(int64(0))})
	if err != nil {
		return err
	}
	loads, err := b.wrkInTurns(paths, uncached, cached)
	if err != nil {
		return err
	}
	table("`/v1/ranking` under wrk, with lists and pages drawn by Zipf's law", loadColumns...)
	row(loads[0].cells("no cache", loads[0])...)
	row(loads[1].cells("the default cache of rendered pages", loads[0])...)
	return nil
}

// startSwapping replaces the one version in dir, which is the first of paths, by
// the other and back, with a second between swaps, until stop is called.
func startSwapping(c *client.Client, dir string, paths [2]string, name string) (stop func() (swaps int, err error)) {
	swap := func(path string) error {
		next := filepath.Join(filepath.Dir(dir), "next")
		nextName, err := link(path, next)
		if err != nil {
			return err
		}
		err = errors.Join(os.Rename(filepath.Join(next, nextName), filepath.Join(dir, nextName)), os.Remove(filepath.Join(dir, name)), c.Refresh())
		if name = nextName; err == nil && c.Status().Version+".rank" != name {
			err = fmt.Errorf("the client did not swap to %s", name)
		}
		return err
	}
	var swaps int
	var err error
	done := make(chan struct{})
	go func() {
		for {
			select {
			case done <- struct{}{}:
				return
			case <-time.After(time.Second):
			}
			if err == nil {
				swaps++
				err = swap(paths[swaps%2])
			}
		}
	}()
	return func() (int, error) {
		<-done
		return swaps, err
	}
}

// serveSidecar serves until ctx ends, and returns the URL.
func serveSidecar(ctx context.Context, c *client.Client, options sidecar.Options) (string, error) {
	server, err := sidecar.New(c, options)
	if err != nil {
		return "", err
	}
	listener, err := sidecar.Listen("127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() {
		defer server.Close()
		must(server.Serve(ctx, listener))
	}()
	return "http://" + listener.Addr().String(), nil
}

func serveFixed(ctx context.Context, body []byte) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	server := &fasthttp.Server{NoDefaultServerHeader: true, Handler: func(request *fasthttp.RequestCtx) {
		request.SetContentType("application/json")
		request.Response.SetBodyRaw(body)
	}}
	go func() { must(server.Serve(listener)) }()
	return "http://" + listener.Addr().String(), nil
}

// typicalAnswer returns bytes of the mean length of a server's answers.
func typicalAnswer(server string, path func() string) ([]byte, error) {
	const answers = 200
	var all []byte
	for range answers {
		response, err := http.Get(server + path())
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return nil, err
		}
		if !strings.Contains(string(body), `"rank"`) {
			return nil, fmt.Errorf("%s has no badge: %s", response.Request.URL, body)
		}
		all = append(all, body...)
	}
	return all[:len(all)/answers], nil
}

func (b *bench) writePaths(name string, path func() string) (string, error) {
	var lines []byte
	for range wrkPaths {
		lines = append(append(lines, path()...), '\n')
	}
	file := filepath.Join(b.scratch, name)
	return file, os.WriteFile(file, lines, 0o644)
}

// wrkInTurns loads each server in turn, and returns the medians and all errors.
func (b *bench) wrkInTurns(paths string, servers ...string) ([]load, error) {
	loads := make([]load, len(servers))
	seen := make([]struct{ rate, p50, p99 []float64 }, len(servers))
	for range wrkRounds {
		for i, server := range servers {
			l, err := b.wrk(paths, server, 2*b.duration)
			if err != nil {
				return nil, err
			}
			s := &seen[i]
			s.rate, s.p50, s.p99 = append(s.rate, l.rate), append(s.p50, l.p50), append(s.p99, l.p99)
			loads[i] = load{median(s.rate), median(s.p50), median(s.p99), loads[i].errors + l.errors}
		}
	}
	return loads, nil
}

func (b *bench) wrk(paths, server string, d time.Duration) (l load, err error) {
	script := filepath.Join(b.scratch, "wrk.lua")
	if err := os.WriteFile(script, wrkScript, 0o644); err != nil {
		return l, err
	}
	seconds := fmt.Sprint(max(1, int(d.Seconds())))
	out, err := b.command("wrk", "-t", "1", "-c", wrkConnections, "-d", seconds, "-s", script, server, "--", paths).CombinedOutput()
	if err != nil {
		return l, fmt.Errorf("wrk: %w: %s", err, out)
	}
	_, result, _ := strings.Cut(string(out), "\nresult ")
	var requests, microseconds float64
	if _, err := fmt.Sscan(result, &requests, &microseconds, &l.errors, &l.p50, &l.p99); err != nil {
		return l, fmt.Errorf("wrk printed %q: %w", out, err)
	}
	l.rate, l.p50, l.p99 = requests/microseconds*1e6, l.p50*1e3, l.p99*1e3
	return l, nil
}
