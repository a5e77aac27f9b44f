package workload

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/build/catalog"
	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/engine"
	"github.com/salesrank/salesrank/internal/build/score"
)

// The benchmarks rely on the short cut from sales to a rankfile being the real thing.
func TestRankingTheTablesGivesTheGeneratedRankfile(t *testing.T) {
	s, at := newShop(t, Config{Products: 5_000}), Evening.Add(2*time.Hour)
	write := func(dir, name string, fill func(io.Writer) error) string {
		f, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		if err := fill(f); err != nil {
			t.Fatal(err)
		}
		return f.Name()
	}
	dir, orders := t.TempDir(), t.TempDir()
	for hour := -31 * 24; hour < 2; hour++ {
		write(orders, strconv.Itoa(hour)+".csv", func(w io.Writer) error { return s.WriteOrders(w, at.Add(time.Duration(hour)*time.Hour)) })
	}
	products, err := catalog.Load(t.Context(), []string{write(dir, "catalog.csv", s.WriteCatalog)}, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := rankHour(t, s, at, nil).Version()
	for _, input := range []string{
		orders,
		write(dir, "counts.csv", func(w io.Writer) error { return s.WriteCounts(w, CSV, at) }),
		write(dir, "counts.parquet", func(w io.Writer) error { return s.WriteCounts(w, Parquet, at) }),
	} {
		summary, err := engine.Rank(t.Context(), io.Discard, engine.Options{
			Orders: []string{input}, AsOf: at, Rules: score.Default, BuyerCap: count.DefaultBuyerCap,
			Categories: write(dir, "categories.csv", s.WriteCategories),
			Catalog:    func(context.Context) (*catalog.Catalog, error) { return products, nil },
		})
		if err != nil {
			t.Fatal(err)
		}
		if summary.Version != want {
			t.Errorf("%s gave %s, want %s", input, summary.Version, want)
		}
	}
}
