package engine

import (
	"context"
	"fmt"
	"runtime"

	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/ranking"
	"github.com/salesrank/salesrank/internal/build/score"
	"github.com/salesrank/salesrank/internal/build/table"
	"github.com/salesrank/salesrank/internal/build/tree"
	"github.com/salesrank/salesrank/internal/parallel"
	"github.com/salesrank/salesrank/rankfile"
)

// rank ranks the window's products. It empties the shelf and the batch.
func (r *run) rank(ctx context.Context, s *shelf) (*ranking.Ranking, error) {
	r.Progress("scoring", 0, 0)
	products, err := r.choose(ctx, s)
	if err != nil {
		return nil, err
	}
	categories, lists := s.tree.Categories()
	products.Renumber(lists)
	ranking.Reclaim(products.Len())

	r.Progress("ranking", 0, 0)
	ranked := ranking.Rank(products, categories, r.Rules.Measure)
	r.summary.Products, r.summary.Lists = products.Len(), len(categories)
	if first, ok := ranked.First(); ok && r.Rules.Measure == score.Decay {
		r.summary.TopScore = first.Key.Float64() / r.scale.Divisor()
		r.summary.Thin = r.summary.TopScore < float64(2*r.largeOrder())
	}
	return ranked, nil
}

// largeOrder is about the most that one order adds to a score.
func (r *run) largeOrder() int64 {
	if r.BuyerCap == 0 {
		return count.DefaultBuyerCap
	}
	return min(r.BuyerCap, count.DefaultBuyerCap)
}

// choose returns the products that are to be ranked, with the tree's nodes for lists.
func (r *run) choose(ctx context.Context, s *shelf) (*ranking.Products, error) {
	totals, err := r.totals(ctx)
	var titles map[string]title
	if err == nil && r.Titles {
		titles, err = r.titles(ctx)
	}
	if err == nil && s.catalog.HasVariants() {
		err = s.rollUp(ctx, totals, r.batch.Exclude)
	}
	if err != nil {
		return nil, err
	}
	r.batch.Clear()
	defer func() { s.catalog = nil }()

	most, idBytes, err := totals.Size(ctx)
	if err != nil {
		return nil, err
	}
	products, choosers := ranking.NewProducts(most, idBytes), make([]*chooser, runtime.GOMAXPROCS(0)+2)
	for i := range choosers {
		choosers[i] = &chooser{run: r, shelf: s, titles: titles}
	}
	err = parallel.InOrder(ctx, len(choosers), len(totals.Parts), func(worker, part int) error {
		return totals.Drain(part, choosers[worker].consider)
	}, func(worker, _ int) error {
		if products.Take(&choosers[worker].chosen); products.Len() > rankfile.MaxProducts {
			return fmt.Errorf("more products sold than the limit of %d; raise --min-units", rankfile.MaxProducts)
		}
		return nil
	})
	for _, c := range choosers {
		r.summary.TooFew += c.tooFew
		r.summary.Inactive += c.inactive
		r.summary.Unlisted += c.unlisted
	}
	return products, err
}

// A chooser picks products on one goroutine, and counts those it has doubts about.
type chooser struct {
	run    *run
	shelf  *shelf
	titles map[string]title

	chosen                     ranking.Products
	lists                      []uint32
	tooFew, inactive, unlisted int
}

// consider takes all the totals of one product.
func (c *chooser) consider(sums []count.Total) (err error) {
	r, s, id := c.run, c.shelf, sums[0].Product
	var key score.Key
	var units int64
	for i := range sums {
		key, units = key.Add(sums[i].Key), units+sums[i].Units
	}
	switch {
	case r.batch.Exclude[string(id)]:
		return nil
	case units > score.MaxUnits:
		return fmt.Errorf("product %s has %d units in the window, and the limit is %d; correct its rows or leave it out with --exclude",
			table.Quote(string(id)), units, int64(score.MaxUnits))
	case !key.Positive() || units < r.Rules.MinUnits:
		c.tooFew++
		return nil
	}
	entry := s.catalog.Lookup(id)
	if entry.Inactive {
		c.inactive++
		return nil
	} else if !entry.Known && s.catalog != nil {
		c.unlisted++
	}

	lists := entry.AppendCategories(c.lists[:0])
	for i, category := range lists {
		lists[i] = uint32(s.listed[category])
	}
	if len(lists) == 0 {
		if lists, err = s.fromRows(lists, sums); err != nil {
			return fmt.Errorf("in the rows of product %s: %w", table.Quote(string(id)), err)
		}
	}
	if len(lists) == 0 {
		lists = append(lists, uint32(tree.Overall))
	}
	c.lists = lists
	p := ranking.Product{ID: id, Key: key, Units: uint64(units), Lists: lists}
	if r.Titles {
		if p.Title = entry.Title; len(p.Title) == 0 {
			p.Title = c.titles[string(id)].text
		}
	}
	c.chosen.Add(p)
	return nil
}
