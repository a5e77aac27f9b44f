package lists

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/salesrank/salesrank/internal/build/assemble"
	"github.com/salesrank/salesrank/internal/build/tree"
	"github.com/salesrank/salesrank/rankfile"
)

// Literal is a list that is held in memory.
type Literal struct {
	Category, Name, Parent string
	Products               []string // best first
}

// Write writes the rankfile of a few lists, as Build would from the same rows.
// Of the options it uses Name, AsOf and Previous.
func Write(w io.Writer, opts Options, literals []Literal) (version string, err error) {
	t, err := literalTree(literals)
	if err != nil {
		return "", err
	}
	nodes := make([]tree.Node, len(literals))
	given := map[tree.Node]bool{}
	for i, l := range literals {
		if nodes[i], err = t.Add(l.Category); err != nil {
			return "", err
		} else if given[nodes[i]] {
			return "", fmt.Errorf("there are two lists of %q", l.Category)
		}
		given[nodes[i]] = true
	}
	categories, listOf := t.Categories()
	if !given[tree.Overall] {
		categories = dropOverall(categories, listOf)
	}
	places := map[string][]rankfile.Place{}
	for i, l := range literals {
		list := listOf[nodes[i]]
		categories[list].Size = len(l.Products)
		for j, id := range l.Products {
			places[id] = append(places[id], rankfile.Place{List: list, Rank: uint32(j + 1)})
		}
	}
	products := make([]rankfile.Product, 0, len(places))
	for id, places := range places {
		products = append(products, rankfile.Product{ID: []byte(id), Places: places})
	}
	slices.SortFunc(products, func(a, b rankfile.Product) int {
		return cmp.Or(cmp.Compare(rankfile.Hash(a.ID), rankfile.Hash(b.ID)), bytes.Compare(a.ID, b.ID))
	})
	return assemble.File{Header: opts.header(Metadata{}), Categories: categories, Previous: opts.Previous}.Write(w, products)
}

// literalTree reads a category that is given no parent as a path.
func literalTree(literals []Literal) (*tree.Tree, error) {
	var definitions []tree.Definition
	defined := map[string]bool{}
	for i, l := range literals {
		if l.Parent != "" {
			definitions = append(definitions, tree.Definition{ID: l.Category, Name: l.Name, Parent: l.Parent, Where: fmt.Sprint("list ", i+1)})
			defined[l.Category] = true
		}
	}
	paths := tree.New()
	for i, l := range literals {
		var node tree.Node
		var err error
		if l.Parent == "" {
			if node, err = paths.Add(l.Category); err == nil && l.Name != "" {
				err = paths.Rename(node, l.Name)
			}
		} else if !defined[l.Parent] {
			_, err = paths.Add(l.Parent)
		}
		if err != nil {
			return nil, fmt.Errorf("list %d: %w", i+1, err)
		}
	}
	categories, _ := paths.Categories()
	for _, c := range categories {
		if !defined[c.ID] {
			definitions = append(definitions, tree.Definition{ID: c.ID, Name: c.Name, Parent: c.Parent, Where: "the path " + c.ID})
		}
	}
	return tree.Define(definitions)
}
