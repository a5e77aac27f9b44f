//go:build unix

package engine

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/atomicfile"
	"github.com/salesrank/salesrank/internal/workload"
)

var (
	hourSize  = flag.Int("products", 400_000, "the size of BenchmarkHour's shop; full size is 40000000")
	monthSize = flag.Int("fold-products", 400_000, "the size of BenchmarkFold's shop, which has about 7 times as many orders")
)

func newWorkload(b *testing.B, products int) (*shop, *workload.Shop) {
	generated, err := workload.New(workload.Config{Products: products, Seed: 1})
	s := newShop(b)
	s.must(err)
	return s, generated
}

func (s *shop) generate(name string, fill func(io.Writer) error) {
	s.must(atomicfile.Write(s.path(name), 0o644, fill))
}

// A cost is what one process took.
type cost struct {
	wall, cpu time.Duration
	memory    int64 // peak resident bytes, mapped files included
}

func (s *shop) measure(c childRun) cost {
	c.Orders, c.State, c.Rules, c.BuyerCap = s.Orders, s.State, s.Rules, s.BuyerCap
	began := time.Now()
	cmd := s.startChild(c)
	s.must(cmd.Wait())
	state := cmd.ProcessState
	memory := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // it has 32 bits on some systems
	if runtime.GOOS != "darwin" {
		memory *= 1024
	}
	return cost{time.Since(began), state.UserTime() + state.SystemTime(), memory}
}

func (s *shop) ledgerBytes() (total int64) {
	s.must(filepath.WalkDir(s.State, func(_ string, entry fs.DirEntry, err error) error {
		if info, infoErr := entry.Info(); infoErr == nil && !entry.IsDir() {
			total += info.Size()
		}
		return err
	}))
	return total
}

// BenchmarkHour times one hour's orders to a finished rankfile, in a process of
// its own, with the whole catalogue and previous ranks. The ledger is seeded
// with the counted units of the month before. The hour is that of 01:00 UTC,
// the dearest of the day, in which a day leaves the window.
func BenchmarkHour(b *testing.B) {
	s, generated := newWorkload(b, *hourSize)
	midnight := workload.Evening.Truncate(24 * time.Hour).Add(24 * time.Hour)
	catalogued := make(chan error)
	go func() { catalogued <- atomicfile.Write(s.path("catalog.csv"), 0o644, generated.WriteCatalog) }()
	s.generate("categories.csv", generated.WriteCategories)
	s.generate("orders/month.parquet", func(w io.Writer) error { return generated.WriteCounts(w, workload.Parquet, midnight) })
	s.must(<-catalogued)

	run := childRun{Categories: s.path("categories.csv"), Catalog: s.path("catalog.csv"), Out: s.path("shop.rank"), AsOf: midnight, Stages: true}
	seeding := s.measure(run)
	run.Previous = run.Out
	var worst cost
	for b.Loop() {
		s.generate(fmt.Sprintf("orders/%d.csv", run.AsOf.Unix()), func(w io.Writer) error { return generated.WriteOrders(w, run.AsOf) })
		run.AsOf = run.AsOf.Add(time.Hour)
		hour := s.measure(run)
		worst = cost{max(worst.wall, hour.wall), max(worst.cpu, hour.cpu), max(worst.memory, hour.memory)}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seeding.wall.Seconds(), "seed-s")
	b.ReportMetric(worst.wall.Seconds(), "hour-s")
	b.ReportMetric(worst.cpu.Seconds(), "hour-cpu-s")
	b.ReportMetric(float64(worst.memory)/1e9, "hour-GB")
	b.ReportMetric(float64(s.ledgerBytes())/1e9, "ledger-GB")
}

// BenchmarkFold feeds a ledger thirty days of orders. It reports the mean cost
// of an hour on days 2 and 30, from opening the ledger to the end of the
// compactions that the hour brings on, and the disk that the month takes. The
// days between are folded whole, to save time.
func BenchmarkFold(b *testing.B) {
	for b.Loop() {
		s, generated := newWorkload(b, *monthSize)
		rows, now := 0, workload.Evening.Truncate(24*time.Hour).Add(-30*24*time.Hour)
		fold := func(hours int) cost {
			for range hours {
				s.generate(fmt.Sprintf("orders/%d.csv", now.Unix()), func(w io.Writer) error { return generated.WriteOrders(w, now) })
				now = now.Add(time.Hour)
			}
			spent := s.measure(childRun{AsOf: now})
			s.must(os.RemoveAll(s.Orders[0]))
			s.must(os.Mkdir(s.Orders[0], 0o755))
			return spent
		}
		for day := 1; day <= 30; day++ {
			if day != 2 && day != 30 {
				fold(24)
				continue
			}
			var total cost
			for range 24 {
				rows = len(generated.Orders(now))
				hour := fold(1)
				total.wall, total.cpu = total.wall+hour.wall, total.cpu+hour.cpu
			}
			b.ReportMetric(total.wall.Seconds()/24, fmt.Sprintf("day%d-s", day))
			b.ReportMetric(total.cpu.Seconds()/24, fmt.Sprintf("day%d-cpu-s", day))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(rows), "rows/hour")
		b.ReportMetric(float64(s.ledgerBytes())/1e9, "ledger-GB")
		b.ReportMetric(float64(s.ledgerBytes())/float64(rows*30*24), "bytes/row")
	}
}
