package sidecar

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/internal/workload"
)

var (
	benchProducts = flag.Int("products", 200_000, "benchmarks: the size of the generated shop")
	benchRankfile = flag.String("rankfile", "", "benchmarks: a rankfile to use in place of a generated shop")
)

func benchClient(b *testing.B) *client.Client {
	path := *benchRankfile
	if path == "" {
		shop, err := workload.New(workload.Config{Products: *benchProducts})
		check(b, err)
		var file bytes.Buffer
		_, err = shop.WriteRankfile(b.Context(), &file, workload.Evening, nil)
		check(b, err)
		path = filepath.Join(b.TempDir(), "shop.rank")
		check(b, os.WriteFile(path, file.Bytes(), 0o444))
	}
	c, err := client.Open(path)
	check(b, err)
	b.Cleanup(func() { c.Close() })
	return c
}

// handle runs requests without a network, and returns their answers' mean size.
func handle(b *testing.B, server *Server, targets []string, more func(done int) bool) int {
	var call fasthttp.RequestCtx
	size, done := 0, 0
	for ; more(done); done++ {
		call.Request.SetRequestURI(targets[done%len(targets)])
		call.Response.Header.Reset()
		if server.Handle(&call); call.Response.StatusCode() != fasthttp.StatusOK {
			b.Fatalf("%s", call.Response.Body())
		}
		size += len(call.Response.Body())
	}
	return size / done
}

// BenchmarkHandler times the handler alone. For ranking pages it shows what the
// cache buys on the first pages of large lists, and costs on pages asked for once.
// The bench module measures the whole server, under wrk.
func BenchmarkHandler(b *testing.B) {
	ranks := benchClient(b)
	snap, err := ranks.Snapshot()
	check(b, err)
	random := rand.New(rand.NewPCG(1, 2))
	var badges, popular, scattered []string
	for range min(snap.Len()/4, 1_000_000) {
		page, err := snap.Page(client.Overall, 1+random.IntN(snap.Len()), 1)
		check(b, err)
		badges = append(badges, "/v1/badges?product="+url.QueryEscape(page.Rows[0].Product))
	}
	for _, c := range slices.SortedFunc(snap.Categories(), func(a, b client.Category) int { return b.Size - a.Size })[:200] {
		popular = append(popular, "/v1/ranking?category="+url.QueryEscape(c.ID))
	}
	for _, page := range random.Perm(snap.Len() / 50) {
		scattered = append(scattered, fmt.Sprint("/v1/ranking?page=", page+1))
	}
	for _, run := range []struct {
		name    string
		targets []string
		cache   int64
	}{
		{"badges", badges, 0},
		{"popular-pages/no-cache", popular, 0},
		{"popular-pages/cache", popular, 32 << 20},
		{"scattered-pages/no-cache", scattered, 0},
		{"scattered-pages/overrun-cache", scattered, int64(len(scattered)) * 40}, // holds one page in a hundred
	} {
		b.Run(run.name, func(b *testing.B) {
			server := newServer(b, ranks, Options{PageCache: new(run.cache)})
			handle(b, server, run.targets, func(done int) bool { return done < 1000 })
			server.pages.Wait()
			b.ReportAllocs()
			b.ReportMetric(float64(handle(b, server, run.targets, func(int) bool { return b.Loop() })), "B/answer")
		})
	}
}
