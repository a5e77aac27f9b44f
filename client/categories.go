package client

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/salesrank/salesrank/rankfile"
)

// Category is one list's place in the tree:
//
//	ID     string
//	Name   string // "Pants"
//	Parent string // an id, or "" at the top
//	Path   string // "Women > Clothing > Pants"
//	Size   int    // ranked products, hidden ones included
type Category = rankfile.Category

// Category returns the category with an id, or [ErrUnknownCategory].
func (s *Snapshot) Category(id string) (Category, error) {
	i, err := s.index(id)
	if err != nil {
		return Category{}, err
	}
	return s.category(i), nil
}

func (s *Snapshot) index(category string) (int, error) {
	i, ok := s.list(category)
	if !ok {
		return 0, fmt.Errorf("%w %.100q", ErrUnknownCategory, category)
	}
	return i, nil
}

// Categories yields the whole tree, each category before its children, with
// siblings in the order of Children.
func (s *Snapshot) Categories() iter.Seq[Category] {
	return func(yield func(Category) bool) { s.tree().walk("", yield) }
}

// Children yields the categories directly below one, by name. For "" those are
// the top of the tree, with overall first; overall itself has no children.
func (s *Snapshot) Children(id string) iter.Seq[Category] {
	return func(yield func(Category) bool) {
		for _, child := range s.tree()[id] {
			if !yield(*child) {
				return
			}
		}
	}
}

// Breadcrumbs returns the way from the top of the tree down to a category,
// which comes last.
func (s *Snapshot) Breadcrumbs(id string) ([]Category, error) {
	var crumbs []Category
	for {
		c, err := s.Category(id)
		if err != nil {
			return nil, err
		}
		crumbs = append(crumbs, c)
		if id = c.Parent; id == "" {
			slices.Reverse(crumbs)
			return crumbs, nil
		}
	}
}

// tree holds the children of each category, by its id.
type tree map[string][]*Category

var trees perMapping[tree]

func (s *Snapshot) tree() tree {
	if s.live != nil {
		t, _ := s.live.tree.get(func() (tree, error) {
			categories := make([]Category, s.live.Lists())
			for list := range categories {
				categories[list] = s.category(list)
			}
			return newTree(categories), nil
		})
		return t
	}
	t, _ := trees.get(s.mapping, func() (tree, error) { return newTree(s.mapping.Categories()), nil })
	return t
}

func newTree(categories []Category) tree {
	t := make(tree)
	for i, c := range categories {
		t[c.Parent] = append(t[c.Parent], &categories[i])
	}
	sortName := func(c *Category) string {
		if c.ID == Overall {
			return ""
		}
		return c.Name
	}
	for _, siblings := range t {
		slices.SortStableFunc(siblings, func(a, b *Category) int { return cmp.Compare(sortName(a), sortName(b)) })
	}
	return t
}

func (t tree) walk(id string, yield func(Category) bool) bool {
	for _, child := range t[id] {
		if !yield(*child) || !t.walk(child.ID, yield) {
			return false
		}
	}
	return true
}
