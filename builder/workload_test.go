package builder

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/workload"
)

// The benchmarks rely on the short cut from sales to a rankfile being the real thing.
func TestRankingTheTablesGivesTheGeneratedRankfile(t *testing.T) {
	s, generated := newWorkload(t, 5_000)
	s.State, s.AsOf = "", workload.Evening.Add(2*time.Hour)
	for hour := -31 * 24; hour < 2; hour++ {
		var orders strings.Builder
		s.must(generated.WriteOrders(&orders, s.AsOf.Add(time.Duration(hour)*time.Hour)))
		s.append(fmt.Sprintf("orders/%d.csv", hour), orders.String())
	}
	s.generate("catalog.csv", generated.WriteCatalog)
	s.generate("categories.csv", generated.WriteCategories)
	s.generate("counts.csv", func(w io.Writer) error { return generated.WriteCounts(w, workload.CSV, s.AsOf) })
	s.generate("counts.parquet", func(w io.Writer) error { return generated.WriteCounts(w, workload.Parquet, s.AsOf) })
	s.Catalog, s.Categories = []string{s.path("catalog.csv")}, s.path("categories.csv")
	want, err := generated.WriteRankfile(t.Context(), io.Discard, s.AsOf, nil)
	s.must(err)
	for _, input := range []string{"orders", "counts.csv", "counts.parquet"} {
		s.Orders = []string{s.path(input)}
		if got := s.rank(s.job).report.Version; got != want {
			t.Errorf("%s gave %s, want %s", input, got, want)
		}
	}
}

func newWorkload(b testing.TB, products int) (*shop, *workload.Shop) {
	generated, err := workload.New(workload.Config{Products: products, Seed: 1})
	s := newShop(b)
	s.must(err)
	return s, generated
}

func (s *shop) generate(name string, fill func(io.Writer) error) {
	s.must(disk.Write(s.path(name), 0o644, fill))
}
