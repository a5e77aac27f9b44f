package builder

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/salesrank/salesrank/builder/internal/catalog"
	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/internal/category"
	"github.com/salesrank/salesrank/internal/memory"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/parallel"
	"github.com/salesrank/salesrank/internal/rank"
	"github.com/salesrank/salesrank/internal/score"
	"github.com/salesrank/salesrank/rankfile"
)

// rank ranks the window's products. It empties the placement and the batch.
func (r *run) rank(ctx context.Context) (*rank.Ranking, error) {
	s := r.placement
	r.Progress("scoring", 0, 0)
	products, err := r.choose(ctx, s)
	if err != nil {
		return nil, err
	}
	categories, lists := s.tree.Branch(s.top)
	products.Renumber(lists)
	rank.Reclaim(products.Len())

	r.Progress("ranking", 0, 0)
	ranked := rank.Within(s.tree.ID(s.top), products, categories, r.rules.Measure)
	r.summary.Products, r.summary.Lists = products.Len(), len(categories)
	if first, ok := ranked.First(); ok && r.rules.Measure == score.Decay {
		r.summary.TopScore = first.Key.Float64() / r.scale.Divisor()
		r.summary.Thin = r.summary.TopScore < float64(2*r.largeOrder())
	}
	return ranked, nil
}

// largeOrder is about the most that one order adds to a score.
func (r *run) largeOrder() int64 {
	if r.buyerCap == 0 {
		return count.DefaultBuyerCap
	}
	return min(r.buyerCap, count.DefaultBuyerCap)
}

// choose returns the products that are to be ranked, with the tree's nodes for lists.
func (r *run) choose(ctx context.Context, s *placement) (*rank.Products, error) {
	totals, err := r.counter.Totals(ctx, r.rules, r.AsOf)
	var titles map[string]count.Title
	if err == nil && r.Titles {
		titles, err = r.titles(ctx)
	}
	if err == nil && s.catalog.HasVariants() {
		err = s.rollUp(ctx, totals, r.excluded)
	}
	if err != nil {
		return nil, err
	}
	if r.job.Batch.Clear(); r.live == nil {
		defer func() { s.catalog = nil }()
	} else if r.live.totals, err = totals.Index(ctx); err != nil {
		return nil, err
	}

	most, idBytes, err := totals.Size(ctx)
	if err != nil {
		return nil, err
	}
	products, choosers := rank.NewProducts(most, idBytes), make([]*chooser, runtime.GOMAXPROCS(0)+2)
	for i := range choosers {
		choosers[i] = &chooser{run: r, placement: s, titles: titles, lists: memory.Own[uint32]()}
	}
	noMatch := r.errNoMatch() // while the catalogue is whole
	err = parallel.InOrder(ctx, len(choosers), len(totals.Parts), func(worker, part int) error {
		return totals.Drain(part, choosers[worker].consider)
	}, func(worker, part int) error {
		if r.live == nil {
			if s.catalog.Forget(part); part%(len(totals.Parts)/4) == 0 {
				rank.Reclaim(products.Len())
			}
		}
		if products.Take(&choosers[worker].chosen); products.Len() > rankfile.MaxProducts {
			return fmt.Errorf("more products sold than the limit of %d; raise --min-units", rankfile.MaxProducts)
		}
		return nil
	})
	ranked := products.Len() // had there been no --only
	for _, c := range choosers {
		ranked += c.elsewhere
		r.summary.TooFew += c.tooFew
		r.summary.Inactive += c.inactive
		r.summary.Unlisted += c.unlisted
	}
	switch {
	case err != nil:
		return nil, err
	case !s.matches && r.summary.Inactive == 0 && r.summary.Unlisted > 0 && r.summary.Unlisted == ranked:
		return nil, noMatch
	case s.topIsNew && products.Len() == 0:
		return nil, fmt.Errorf("--only %s: there is no such category; give its id, or its whole path such as \"Sports > Cycling\"", message.Quote(r.Only))
	}
	return products, nil
}

func (r *run) errNoMatch() error {
	var listed, ordered string
	for id := range r.placement.catalog.All() {
		listed = string(id)
		break
	}
	if len(r.catalog.Ordered) > 0 {
		ordered = ", and they have ids such as " + message.Quote(r.catalog.Ordered[0])
	}
	return fmt.Errorf("the catalogue %s matches none of the orders: it has ids such as %s%s; name the columns that agree with --catalog-column product=HEADER or --column product=HEADER",
		catalog.Name(r.Catalog), message.Quote(listed), ordered)
}

// A chooser picks products on one goroutine, and counts those it has doubts about.
type chooser struct {
	run       *run
	placement *placement
	titles    map[string]count.Title

	chosen                                rank.Products
	lists                                 []uint32
	tooFew, inactive, unlisted, elsewhere int
	_                                     memory.Gap
}

// consider takes all the totals of one product.
func (c *chooser) consider(sums []count.Total) error {
	p, err := c.judge(sums)
	if p.Lists != nil {
		c.chosen.Add(p)
	}
	return err
}

func sum(totals []count.Total) (key score.Key, units int64) {
	for i := range totals {
		key, units = key.Add(totals[i].Key), units+totals[i].Units
	}
	return key, units
}

// judge returns a product as it is to be ranked, or with no lists if it is not. The next
// call reuses the lists.
func (c *chooser) judge(sums []count.Total) (p rank.Product, err error) {
	r, s, id := c.run, c.placement, sums[0].Product
	key, units := sum(sums)
	switch {
	case r.excluded.has(id):
		return p, nil
	case units > score.MaxUnits:
		return p, fmt.Errorf("product %s has %d units in the window, and the limit is %d; correct its rows or leave it out with --exclude",
			message.Quote(string(id)), units, int64(score.MaxUnits))
	case !key.Positive() || units < r.rules.MinUnits:
		c.tooFew++
		return p, nil
	}
	entry := s.catalog.Lookup(id)
	if entry.Inactive {
		c.inactive++
		return p, nil
	} else if !entry.Known && s.catalog != nil {
		c.unlisted++
	}

	lists := entry.AppendCategories(c.lists[:0])
	for i, category := range lists {
		lists[i] = uint32(s.listed[category])
	}
	if len(lists) == 0 {
		if lists, err = s.fromRows(lists, sums); err != nil {
			return p, fmt.Errorf("in the rows of product %s: %w", message.Quote(string(id)), err)
		}
	}
	if len(lists) == 0 {
		lists = append(lists, uint32(category.Overall))
	}
	if c.lists = lists; s.top != category.Overall {
		lists = slices.DeleteFunc(lists, func(list uint32) bool { return list == uint32(elsewhere) || list == uint32(category.Overall) })
		if len(lists) == 0 {
			c.elsewhere++
			return p, nil
		}
	}
	p = rank.Product{ID: id, Key: key, Units: uint64(units), Lists: lists}
	if r.Titles {
		if p.Title = entry.Title; len(p.Title) == 0 {
			p.Title = c.titles[string(id)].Text
		}
	}
	return p, nil
}
