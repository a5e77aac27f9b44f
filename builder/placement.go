package builder

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/salesrank/salesrank/builder/internal/catalog"
	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/internal/category"
	"github.com/salesrank/salesrank/rankfile"
)

// A placement says where products belong.
type placement struct {
	catalog *catalog.Catalog
	matches bool // the catalogue is known to have a product that was ordered
	tree    *category.Tree
	listed  []category.Node // by the catalogue's number for a category

	top      category.Node // only it and those below it are ranked
	topIsNew bool          // neither the catalogue nor the definitions have it

	// Categories that rows name exist only if a ranked product takes them, so
	// they are told apart in a tree of their own until then.
	named  *category.Tree
	cells  map[string][]category.Node // in named
	naming sync.Mutex                 // guards those two, and tree
}

// families loads the catalogue, and says which products share a buyer's cap. An
// excluded variant shares none, so that it uses up none.
func (r *run) families(ctx context.Context, ordered []string) (_ count.Families, err error) {
	r.catalog.Ordered = ordered
	if r.placement, err = r.loadPlacement(ctx); err != nil || r.familyOf() == nil {
		return count.Families{}, err
	}
	return count.Families{Of: r.familyOf(), Fingerprint: r.placement.catalog.Fingerprint() + rankfile.Hash([]byte(fmt.Sprint(r.excluded.flags(false))))}, nil
}

// familyOf returns count.Families.Of.
func (r *run) familyOf() func(product string) string {
	products := r.placement.catalog
	if r.buyerCap == 0 || !products.HasVariants() {
		return nil
	}
	return func(product string) string {
		if parent := products.Lookup([]byte(product)).Parent; parent != nil && !r.excluded.has([]byte(product)) {
			return string(parent)
		}
		return ""
	}
}

func (r *run) loadPlacement(ctx context.Context) (*placement, error) {
	r.Progress("catalogue", 0, 0)
	s := &placement{named: r.defined, cells: make(map[string][]category.Node)}
	var err error
	if s.catalog, err = catalog.Load(ctx, r.Catalog, r.catalog); err != nil {
		return nil, err
	}
	if s.tree, err = s.catalog.Tree(r.Categories, r.Encoding); err != nil {
		return nil, err
	}
	s.matches = slices.ContainsFunc(r.catalog.Ordered, func(id string) bool { return s.catalog.Lookup([]byte(id)).Known })
	for _, category := range s.catalog.Categories() {
		node, err := s.tree.Add(category)
		if err != nil {
			return nil, fmt.Errorf("in the catalogue: %w", err)
		}
		s.listed = append(s.listed, node)
	}
	r.summary.Catalog = s.catalog.Layouts()
	return s, s.restrict(cmp.Or(r.Only, rankfile.Overall))
}

// elsewhere stands for any category that is not to be ranked.
const elsewhere = ^category.Node(0)

func (s *placement) restrict(only string) (err error) {
	known := s.tree.Len()
	if s.top, err = s.tree.Add(only); err != nil {
		return fmt.Errorf("--only: %w", err)
	}
	s.topIsNew = s.tree.Len() > known
	for i, node := range s.listed {
		s.listed[i] = s.ranked(node)
	}
	return nil
}

func (s *placement) ranked(node category.Node) category.Node {
	if s.tree.Within(node, s.top) {
		return node
	}
	return elsewhere
}

// mayRank reports whether the catalogue lets a product into a list that is ranked.
func (s *placement) mayRank(product []byte) bool {
	if s.top == category.Overall {
		return true
	}
	listed := s.catalog.Lookup(product).AppendCategories(nil)
	return len(listed) == 0 || slices.ContainsFunc(listed, func(n uint32) bool { return s.listed[n] != elsewhere })
}

// fromRows appends the categories in which a product's units sum above zero.
func (s *placement) fromRows(dst []uint32, totals []count.Total) ([]uint32, error) {
	if len(totals) == 1 && len(totals[0].Category) == 0 {
		return dst, nil
	}
	s.naming.Lock()
	defer s.naming.Unlock()
	units := make(map[category.Node]int64)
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
			dst = append(dst, uint32(s.ranked(node)))
		}
	}
	return dst, nil
}

// rollUp moves the totals of variants to their parents, and drops those of
// excluded variants, which a ledger may hold from before they were excluded.
func (s *placement) rollUp(ctx context.Context, totals *count.Totals, excluded *exclusions) error {
	var adding sync.Mutex
	err := totals.Rewrite(ctx, func(t *count.Total) bool {
		parent := s.catalog.Lookup(t.Product).Parent
		if parent != nil && !excluded.has(t.Product) {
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
