package diff

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/salesrank/salesrank/internal/model"
	"github.com/salesrank/salesrank/rankfile"
)

// open returns a ranking as a file, and as each product's rank by category.
func open(t *testing.T, r *model.Ranking) (*rankfile.File, map[string]map[string]int) {
	t.Helper()
	data, err := r.Encode(nil)
	if err != nil {
		t.Fatal(err)
	}
	f, err := rankfile.Open(data)
	if err != nil {
		t.Fatal(err)
	}
	ranks := map[string]map[string]int{}
	for category, list := range r.Lists {
		for i, product := range list.Products {
			if ranks[product] == nil {
				ranks[product] = map[string]int{}
			}
			ranks[product][category] = i + 1
		}
	}
	return f, ranks
}

func TestProductCountsAgreeWithPlainMaps(t *testing.T) {
	for seed := range uint64(30) {
		shop := model.NewShop(seed, 200)
		old, before := open(t, shop.Ranking())
		shop.Pass(5)
		next := shop.Ranking
		if seed%3 == 0 {
			next = shop.Foreign
		}
		new, after := open(t, next())

		var want Products
		for product := range after {
			if before[product] == nil {
				want.Entered++
			}
		}
		for product, was := range before {
			is := after[product]
			if is == nil {
				want.Left++
				continue
			}
			if !maps.EqualFunc(was, is, func(int, int) bool { return true }) {
				want.Refiled++
			}
			for category, rank := range was {
				if is[category] != 0 && is[category] != rank {
					want.Moved++
					break
				}
			}
		}
		if got, err := CompareProducts(t.Context(), old, new); err != nil || got != want {
			t.Errorf("seed %d: %+v, %v; want %+v", seed, got, err, want)
		}
	}
}

func TestComparingStopsWhenCancelled(t *testing.T) {
	f, _ := open(t, model.NewShop(1, 10).Ranking())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := CompareProducts(ctx, f, f); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
