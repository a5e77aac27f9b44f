package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/salesrank/salesrank/internal/build/catalog"
	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/ranking"
	"github.com/salesrank/salesrank/internal/build/score"
	"github.com/salesrank/salesrank/internal/build/table"
	"github.com/salesrank/salesrank/internal/build/tree"
	"github.com/salesrank/salesrank/rankfile"
)

// A shelf says where products belong.
type shelf struct {
	catalog *catalog.Catalog
	tree    *tree.Tree
	listed  []tree.Node // by the catalogue's number for a category

	// Categories that rows name exist only if a ranked product takes them, so
	// they are told apart in a tree of their own until then.
	named *tree.Tree
	cells map[string][]tree.Node // in named
}

func (r *run) loadShelf(ctx context.Context) (*shelf, error) {
	r.Progress("catalogue", 0, 0)
	s := &shelf{named: r.defined, cells: make(map[string][]tree.Node)}
	var err error
	if s.tree, err = tree.Load(r.Categories); err != nil {
		return nil, err
	}
	if r.Catalog != nil {
		if s.catalog, err = r.Catalog(ctx); err != nil {
			return nil, err
		}
	}
	for _, category := range s.catalog.Categories() {
		node, err := s.tree.Add(category)
		if err != nil {
			return nil, fmt.Errorf("in the catalogue: %w", err)
		}
		s.listed = append(s.listed, node)
	}
	r.summary.Catalog = s.catalog.Layouts()
	return s, nil
}

// fromRows appends the categories in which a product's units sum above zero.
func (s *shelf) fromRows(dst []uint32, totals []count.Total) ([]uint32, error) {
	units := make(map[tree.Node]int64)
	for _, t := range totals {
		if len(t.Category) == 0 {
			continue
		}
		nodes, ok := s.cells[string(t.Category)]
		if !ok {
			var err error
			if nodes, err = s.named.AddCell(nil, string(t.Category)); err != nil {
				return nil, err
			}
			slices.Sort(nodes)
			nodes = slices.Compact(nodes)
			s.cells[string(t.Category)] = nodes
		}
		for _, node := range nodes {
			units[node] += t.Units
		}
	}
	for named, sum := range units {
		if sum > 0 {
			node, err := s.tree.Add(s.named.ID(named))
			if err != nil {
				return nil, err
			}
			dst = append(dst, uint32(node))
		}
	}
	return dst, nil
}

// rollUp moves the totals of variants to their parents, and drops those of
// excluded variants, which a ledger may hold from before they were excluded.
func (s *shelf) rollUp(ctx context.Context, totals *count.Totals, excluded map[string]bool) error {
	var adding sync.Mutex
	err := totals.Rewrite(ctx, func(t *count.Total) bool {
		parent := s.catalog.Lookup(t.Product).Parent
		if parent != nil && !excluded[string(t.Product)] {
			adding.Lock()
			defer adding.Unlock()
			totals.Add(&count.Total{Product: parent, Category: t.Category, Key: t.Key, Units: t.Units})
		}
		return parent == nil
	})
	if err != nil {
		return err
	}
	return totals.Sum(ctx)
}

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

	products := new(ranking.Products)
	products.Grow(totals.Size())
	var lists []uint32
	return products, totals.Drain(ctx, func(sums []count.Total) (err error) {
		id := sums[0].Product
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
			r.summary.TooFew++
			return nil
		case products.Len() == rankfile.MaxProducts:
			return fmt.Errorf("more products sold than the limit of %d; raise --min-units", rankfile.MaxProducts)
		}
		entry := s.catalog.Lookup(id)
		if entry.Inactive {
			r.summary.Inactive++
			return nil
		} else if !entry.Known && s.catalog != nil {
			r.summary.Unlisted++
		}

		lists = entry.AppendCategories(lists[:0])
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
		p := ranking.Product{ID: id, Key: key, Units: uint64(units), Lists: lists}
		if r.Titles {
			if p.Title = entry.Title; len(p.Title) == 0 {
				p.Title = titles[string(id)].text
			}
		}
		products.Add(p)
		return nil
	})
}
