package rankfile_test

import (
	"testing"

	"github.com/salesrank/salesrank/internal/model"
	"github.com/salesrank/salesrank/rankfile"
)

func TestAnswersEqualAPlainMap(t *testing.T) {
	for seed := range uint64(120) {
		shop := model.NewShop(seed, []int{0, 1, 2, 30, 130, 700}[seed%6])
		var old *model.Ranking
		var previous *rankfile.File
		for hour, ranking := range []func() *model.Ranking{shop.Ranking, shop.Ranking, shop.Foreign} {
			r := ranking()
			if old != nil {
				r.Follow(old)
			}
			_, f := build(t, r, previous)
			if err := r.Compare(f); err != nil {
				t.Fatalf("seed %d, hour %d: %v", seed, hour, err)
			}
			old, previous = r, f
			shop.Pass(5)
		}
	}
}
