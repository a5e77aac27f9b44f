package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/ranking"
	"github.com/salesrank/salesrank/internal/build/score"
	"github.com/salesrank/salesrank/rankfile"
)

// An Explanation says how a product came by its ranks.
type Explanation struct {
	Product     string // the parent, if a variant was asked for
	Variants    int
	AsOf        time.Time
	WindowStart time.Time

	Days  []Day // on which it was ordered
	Total count.Amounts
	Score float64

	Inactive, Excluded bool
	Places             []Place // overall, then the best first; none if it is not ranked
}

// A Day is what one UTC day's orders come to.
type Day struct {
	Date time.Time
	count.Amounts
	Score float64 // its part of the score
}

// A Place is a product's rank in one list.
type Place struct {
	Category rankfile.Category
	Rank     int
	// Above is the product one place higher, and Needs how many more units, sold
	// in the last hour, would have passed it. They are empty at rank 1.
	Above string
	Needs int64
}

// Explain ranks the orders, and explains the result for one product.
func Explain(ctx context.Context, product string, options Options) (*Explanation, error) {
	e := &Explanation{Product: product}
	_, err := start(ctx, options, func(r *run) error {
		shelf, err := r.loadShelf(ctx)
		if err != nil {
			return err
		}
		if err := r.read(ctx); err != nil {
			return err
		}
		e.AsOf, e.WindowStart = r.AsOf, score.Start(r.scale.First)
		key, err := r.explainDays(ctx, e, r.family(e, shelf))
		if err != nil {
			return err
		}
		ranked, err := r.rank(ctx, shelf)
		if err != nil {
			return err
		}
		self := ranking.Product{ID: []byte(e.Product), Key: key, Units: uint64(e.Total.Units)}
		for _, s := range ranked.Standings(self.ID) {
			place := Place{Category: ranked.Categories[s.List], Rank: s.Rank, Above: string(s.Above.ID)}
			if s.Rank > 1 {
				place.Needs = r.unitsToPass(self, s.Above)
			}
			e.Places = append(e.Places, place)
		}
		slices.SortFunc(e.Places[min(1, len(e.Places)):], func(a, b Place) int {
			return cmp.Or(cmp.Compare(a.Rank, b.Rank), strings.Compare(a.Category.ID, b.Category.ID))
		})
		return nil
	})
	return e, err
}

// family moves e from a variant to its parent, and returns the ids whose sales
// count for it.
func (r *run) family(e *Explanation, s *shelf) map[string]bool {
	if parent := s.catalog.Lookup([]byte(e.Product)).Parent; parent != nil {
		e.Product = string(parent)
	}
	e.Inactive, e.Excluded = s.catalog.Lookup([]byte(e.Product)).Inactive, r.batch.Exclude[e.Product]
	family := map[string]bool{e.Product: !e.Excluded}
	if s.catalog.HasVariants() {
		for id, entry := range s.catalog.All() {
			if string(entry.Parent) == e.Product {
				family[string(id)] = !r.batch.Exclude[string(id)]
				e.Variants++
			}
		}
	}
	return family
}

// explainDays fills in e's days, total and score, and returns its key.
func (r *run) explainDays(ctx context.Context, e *Explanation, family map[string]bool) (total score.Key, err error) {
	for day := range r.days {
		var amounts count.Amounts
		var key score.Key
		if err := r.tallies(ctx, day, 0, func(t *count.Tally) {
			if family[string(t.Product)] {
				amounts.Add(t.Amounts)
				key = key.Add(r.scale.Weight(t.Hour).Times(t.Units))
			}
		}); err != nil {
			return total, err
		}
		if amounts != (count.Amounts{}) || key != (score.Key{}) {
			e.Days = append(e.Days, Day{score.Start(day * 24), amounts, key.Float64() / r.scale.Divisor()})
			e.Total.Add(amounts)
			total = total.Add(key)
		}
	}
	e.Score = total.Float64() / r.scale.Divisor()
	return total, nil
}

// unitsToPass returns the fewest units that, sold in the last hour, would have
// put p before a product that is above it.
func (r *run) unitsToPass(p, above ranking.Product) int64 {
	return int64(sort.Search(score.MaxUnits+1, func(n int) bool {
		first := p.Key.Add(r.scale.Weight(r.scale.Last).Times(int64(n))).Compare(above.Key)
		second := cmp.Compare(p.Units+uint64(n), above.Units)
		if r.Rules.Measure == score.Window {
			first, second = second, first
		}
		return cmp.Or(first, second, bytes.Compare(above.ID, p.ID)) > 0
	}))
}
