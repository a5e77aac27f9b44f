package rank_test

import (
	"flag"
	"testing"

	"github.com/salesrank/salesrank/internal/rank"
	"github.com/salesrank/salesrank/internal/score"
	"github.com/salesrank/salesrank/internal/workload"
)

var size = flag.Int("products", 400_000, "the size of the benchmark's shop; full size is 40000000")

// BenchmarkRank takes scores and memberships in memory to all their ranks.
func BenchmarkRank(b *testing.B) {
	shop, err := workload.New(workload.Config{Products: *size, Seed: 1})
	if err != nil {
		b.Fatal(err)
	}
	products, categories := shop.Unranked(workload.Evening)
	for b.Loop() {
		rank.Rank(products, categories, score.Decay)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*products.Len()), "ns/product")
}
