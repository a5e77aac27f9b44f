package lists

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/build/engine"
	"github.com/salesrank/salesrank/internal/build/score"
)

// Lists with exact keys, ranked by Build itself, give the bytes that ranking
// the same sales gives.
func TestSameBytesAsRank(t *testing.T) {
	scale := score.NewScale(score.Default, noon)
	random := rand.New(rand.NewPCG(5, 6))
	var counts, rows strings.Builder
	counts.WriteString("product,hour,units,category\n")
	rows.WriteString("product,key,units,category\n")
	for i := range 500 {
		product, leaf := fmt.Sprint("é", i), fmt.Sprint("Sports > Kind ", i%9)
		var key score.Key
		var total int64
		for range 1 + random.IntN(3) {
			hour, units := scale.Last-random.Int64N(5)*150, 1+random.Int64N(3) // few hours, so many ties
			fmt.Fprintf(&counts, "%s,%s,%d,%s\n", product, score.Start(hour).Format(time.RFC3339), units, leaf)
			key, total = key.Add(scale.Weight(hour).Times(units)), total+units
		}
		for _, category := range []string{"overall", "17", leaf} {
			fmt.Fprintf(&rows, "%s,%s,%d,%s\n", product, key, total, category)
		}
	}
	categories := filepath.Join(save(t, "id,parent,name\n17,,Sports\n18,17,Unsold\n"), "a.csv")
	dir := save(t, rows.String())
	must(t, Metadata{AsOf: noon, Name: "uk", Rules: score.Default.String(), Divisor: scale.Divisor()}.Write(dir))

	for _, omitSales := range []bool{false, true} {
		var ranked bytes.Buffer
		_, err := engine.Rank(t.Context(), &ranked, engine.Options{
			Orders: []string{save(t, counts.String())}, Rules: score.Default, AsOf: noon, Name: "uk", Categories: categories, OmitSales: omitSales,
		})
		must(t, err)
		want := open(t, ranked.Bytes())
		if got, _ := buildDir(t, Options{Categories: categories, OmitSales: omitSales}, dir); got.Version() != want.Version() {
			t.Errorf("build gave %+v %.300s\nrank gave %+v %.300s", got.Header(), describe(t, got), want.Header(), describe(t, want))
		}
	}
}
