package catalog_test

import (
	"flag"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/salesrank/salesrank/builder/internal/catalog"
	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/workload"
)

var products = flag.Int("products", 400_000, "ranked products of the shop whose catalogue is loaded")

// BenchmarkLoad loads the reference shop's catalogue, which has about 2.6
// products for each ranked one.
func BenchmarkLoad(b *testing.B) {
	shop, err := workload.New(workload.Config{Products: *products})
	if err != nil {
		b.Fatal(err)
	}
	path := filepath.Join(b.TempDir(), "catalog.csv")
	if err := disk.Write(path, 0o600, shop.WriteCatalog); err != nil {
		b.Fatal(err)
	}
	var c *catalog.Catalog
	for b.Loop() {
		if c, err = catalog.Load(b.Context(), []string{path}, catalog.Options{}); err != nil {
			b.Fatal(err)
		}
	}
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(c.Len()), "products")
	b.ReportMetric(float64(memory.HeapAlloc)/float64(c.Len()), "B/product")
	b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
}
