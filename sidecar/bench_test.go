//go:build unix

package sidecar

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/internal/atomicfile"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/workload"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

var (
	benchProducts  = flag.Int("products", 200_000, "benchmarks: the size of the generated shop")
	benchRankfiles = flag.String("rankfiles", "", "benchmarks: OLDER,NEWER, two versions to use in place of a generated shop")
	benchSeconds   = flag.Int("seconds", 5, "benchmarks: the length of each run of wrk")
)

// benchShop serves the newer of two versions.
type benchShop struct {
	client      *client.Client
	link, newer string   // link is the newer version's name in the client's directory
	targets     []string // for the badges of products drawn uniformly
}

func newBenchShop(b *testing.B) *benchShop {
	files := strings.Split(*benchRankfiles, ",")
	if *benchRankfiles == "" {
		files = generateHours(b, b.TempDir(), workload.Config{Products: *benchProducts}, 2)
	} else if len(files) != 2 {
		b.Fatal("-rankfiles wants OLDER,NEWER")
	}
	shop, dir := new(benchShop), b.TempDir()
	for _, file := range files {
		var err error
		shop.newer, err = filepath.Abs(file)
		check(b, err)
		check(b, loader.Read(file, func(f *rankfile.File) error {
			shop.link = filepath.Join(dir, manifest.RankName(f.Version()))
			return os.Symlink(shop.newer, shop.link)
		}))
	}
	var err error
	shop.client, err = client.Open(dir)
	check(b, err)
	b.Cleanup(func() { shop.client.Close() })
	snap, err := shop.client.Snapshot()
	check(b, err)
	random := rand.New(rand.NewPCG(1, 2))
	for range min(snap.Len()/4, 1_000_000) {
		page, err := snap.Page(client.Overall, 1+random.IntN(snap.Len()), 1)
		check(b, err)
		shop.targets = append(shop.targets, "/v1/badges?product="+url.QueryEscape(page.Rows[0].Product))
	}
	return shop
}

// swap goes back to the older version, or on to the newer.
func (s *benchShop) swap() error {
	if os.Remove(s.link) != nil {
		if err := os.Symlink(s.newer, s.link); err != nil {
			return err
		}
	}
	return s.client.Refresh()
}

// generateHours writes a generated shop's last hours into dir, oldest first.
func generateHours(t testing.TB, dir string, config workload.Config, hours int) (files []string) {
	shop, err := workload.New(config)
	check(t, err)
	for hour := range hours {
		file := filepath.Join(dir, fmt.Sprint(hour, ".rank"))
		write := func(previous *rankfile.File) error {
			return atomicfile.Write(file, 0o444, func(w io.Writer) error {
				_, err := shop.WriteRankfile(t.Context(), w, workload.Evening.Add(time.Duration(hour+1-hours)*time.Hour), previous)
				return err
			})
		}
		if hour == 0 {
			check(t, write(nil))
		} else {
			check(t, loader.Read(files[hour-1], write))
		}
		files = append(files, file)
	}
	return files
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
func BenchmarkHandler(b *testing.B) {
	shop := newBenchShop(b)
	snap, err := shop.client.Snapshot()
	check(b, err)
	var popular, scattered []string
	for _, c := range slices.SortedFunc(snap.Categories(), func(a, b client.Category) int { return b.Size - a.Size })[:200] {
		popular = append(popular, "/v1/ranking?category="+url.QueryEscape(c.ID))
	}
	for _, page := range rand.New(rand.NewPCG(1, 2)).Perm(snap.Len() / 50) {
		scattered = append(scattered, fmt.Sprint("/v1/ranking?page=", page+1))
	}
	for _, run := range []struct {
		name    string
		targets []string
		cache   int64
	}{
		{"badges", shop.targets, 0},
		{"popular-pages/no-cache", popular, -1},
		{"popular-pages/cache", popular, 0},
		{"scattered-pages/no-cache", scattered, -1},
		{"scattered-pages/overrun-cache", scattered, int64(len(scattered)) * 40}, // holds one page in a hundred
	} {
		b.Run(run.name, func(b *testing.B) {
			server := newServer(b, shop.client, Options{CacheBytes: run.cache})
			handle(b, server, run.targets, func(done int) bool { return done < 1000 })
			server.pages.Wait()
			b.ReportAllocs()
			b.ReportMetric(float64(handle(b, server, run.targets, func(int) bool { return b.Loop() })), "B/answer")
		})
	}
}

const wrkScript = `
local requests, i = {}, 0
function init(args)
  for target in io.lines(args[1]) do requests[#requests + 1] = wrk.format(nil, target) end
end
function request()
  i = i % #requests + 1
  return requests[i]
end
function done(summary, latency)
  local e = summary.errors
  print("result", summary.requests, summary.duration, latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout)
end`

// BenchmarkBadgesUnderWrk compares /v1/badges with a default fasthttp server that
// returns as many fixed bytes, and with itself across two swaps. Each iteration
// runs the three in turn, and the figures are medians: use -benchtime 5x.
func BenchmarkBadgesUnderWrk(b *testing.B) {
	if _, err := exec.LookPath("wrk"); err != nil {
		b.Skip("wrk is not on PATH")
	}
	shop := newBenchShop(b)
	server := newServer(b, shop.client, Options{})
	body := bytes.Repeat([]byte("x"), handle(b, server, shop.targets, func(done int) bool { return done < 10_000 }))
	ours := start(b, "127.0.0.1:0", server.Serve)
	fixed := start(b, "127.0.0.1:0", func(ctx context.Context, ln net.Listener) error {
		context.AfterFunc(ctx, func() { ln.Close() })
		return fasthttp.Serve(ln, func(request *fasthttp.RequestCtx) {
			request.SetContentType(jsonType)
			request.Response.SetBodyRaw(body)
		})
	})
	script, targets := filepath.Join(b.TempDir(), "wrk.lua"), filepath.Join(b.TempDir(), "targets")
	check(b, os.WriteFile(script, []byte(wrkScript), 0o644))
	check(b, os.WriteFile(targets, []byte(strings.Join(shop.targets, "\n")), 0o644))
	shop.targets = nil // or collections at a swap would mark them

	type result struct{ rate, p99, cpu float64 }
	wrk := func(address net.Addr) result {
		before := cpuMicroseconds(b)
		out, err := exec.Command("wrk", "-t1", "-c32", fmt.Sprint("-d", *benchSeconds), "-s", script, "http://"+address.String(), "--", targets).Output()
		check(b, err)
		var requests, microseconds, p99, failed float64
		_, last, _ := strings.Cut(string(out), "result")
		if _, err := fmt.Sscan(last, &requests, &microseconds, &p99, &failed); err != nil || failed > 0 {
			b.Fatalf("%v\n%s", err, out)
		}
		return result{requests / microseconds * 1e6, p99, (cpuMicroseconds(b) - before) / requests}
	}
	figures := map[string][]float64{}
	for b.Loop() {
		limit, steady := wrk(fixed), wrk(ours)
		swaps, swapped := shop.client.Status().Swaps, make(chan error, 2)
		go func() {
			for range 2 {
				time.Sleep(time.Duration(*benchSeconds) * time.Second * 2 / 5)
				swapped <- shop.swap()
			}
		}()
		swapping := wrk(ours)
		check(b, <-swapped)
		check(b, <-swapped)
		if n := shop.client.Status().Swaps - swaps; n != 2 {
			b.Fatalf("%d swaps, want 2", n)
		}
		for unit, value := range map[string]float64{
			"req/s": steady.rate, "fixed-req/s": limit.rate, "%-of-fixed": 100 * steady.rate / limit.rate,
			"cpu-us/req": steady.cpu, "fixed-cpu-us/req": limit.cpu, "p99-us": steady.p99, "swapping-p99-us": swapping.p99,
		} {
			figures[unit] = append(figures[unit], value)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(body)), "B/answer")
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

func cpuMicroseconds(b *testing.B) float64 {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e3
}
