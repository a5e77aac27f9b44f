package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/salesrank/salesrank/internal/build/catalog"
	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/tree"
)

// A shelf says where products belong.
type shelf struct {
	catalog *catalog.Catalog
	tree    *tree.Tree
	listed  []tree.Node // by the catalogue's number for a category

	// Categories that rows name exist only if a ranked product takes them, so
	// they are told apart in a tree of their own until then.
	named  *tree.Tree
	cells  map[string][]tree.Node // in named
	naming sync.Mutex             // guards those two, and tree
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
	if len(totals) == 1 && len(totals[0].Category) == 0 {
		return dst, nil
	}
	s.naming.Lock()
	defer s.naming.Unlock()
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
