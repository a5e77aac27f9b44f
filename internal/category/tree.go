// Package category holds a shop's categories. A category is an id that a file of
// definitions explains, or else a path such as "Sports > Safety".
package category

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/rankfile"
)

// Node is a category's number in its tree. It depends on the order in which
// categories were added, so it must not reach a file.
type Node uint32

// Overall is the whole shop. It is in every tree.
const Overall Node = 0

const (
	separator      = " > "
	ambiguous Node = ^Node(0)
)

// Tree is a set of categories with their ancestors. It is for one goroutine.
type Tree struct {
	nodes  []node
	byID   map[string]Node
	byPath map[string]Node // the defined categories, by their names from the top
}

type node struct {
	id, name string
	parent   Node // Overall at the top
	depth    int
	defined  bool
	renamed  bool
}

// New returns a tree that holds only [Overall].
func New() *Tree {
	return &Tree{
		nodes:  []node{{id: rankfile.Overall, name: rankfile.Overall, defined: true}},
		byID:   map[string]Node{rankfile.Overall: Overall},
		byPath: map[string]Node{},
	}
}

// ID returns the id under which a rankfile has a category.
func (t *Tree) ID(n Node) string { return t.nodes[n].id }

// Defined reports whether a category came from a definition, and not a path.
func (t *Tree) Defined(n Node) bool { return t.nodes[n].defined }

// Within reports whether a category is top or is below it.
func (t *Tree) Within(n, top Node) bool {
	for n != top && n != Overall {
		n = t.nodes[n].parent
	}
	return n == top
}

// Len returns the number of categories, with [Overall].
func (t *Tree) Len() int { return len(t.nodes) }

// Add returns the category that an id or a path names, adding it and its
// ancestors if they are new.
func (t *Tree) Add(category string) (Node, error) {
	n, path, missing, err := t.find(category)
	if err != nil {
		return 0, err
	}
	if len(t.nodes)-1+len(missing) > rankfile.MaxCategories {
		return 0, ErrTooMany
	}
	for _, name := range missing {
		if path != "" {
			path += separator
		}
		path += name
		n = t.add(node{id: strings.Clone(path), name: strings.Clone(name), parent: n, depth: t.nodes[n].depth + 1})
	}
	return n, nil
}

// AddCell appends the categories of a cell, which has "|" between them.
func (t *Tree) AddCell(dst []Node, cell string) ([]Node, error) {
	for category := range categoriesIn(cell) {
		n, err := t.Add(category)
		if err != nil {
			return dst, err
		}
		dst = append(dst, n)
	}
	return dst, nil
}

// Check returns the error that AddCell would, other than for a full tree, and
// adds nothing.
func (t *Tree) Check(cell string) error {
	for category := range categoriesIn(cell) {
		if _, _, _, err := t.find(category); err != nil {
			return err
		}
	}
	return nil
}

// Rename gives a category the name that a row has for it. A defined category
// keeps its own, and any other can have only one.
func (t *Tree) Rename(n Node, name string) error {
	switch c := &t.nodes[n]; {
	case c.defined:
	case c.renamed && c.name != name:
		return fmt.Errorf("another row names category %s %s", message.Quote(c.id), message.Quote(c.name))
	default:
		if err := checkText("name", name); err != nil {
			return err
		}
		c.name, c.renamed = name, true
	}
	return nil
}

// Categories returns every category, sorted by id and with no sizes, and each
// node's index among them.
func (t *Tree) Categories() (categories []rankfile.Category, listOf []uint32) {
	return t.Branch(Overall)
}

// Branch is Categories for top, those below it, and those above it but for [Overall].
func (t *Tree) Branch(top Node) (categories []rankfile.Category, listOf []uint32) {
	var order []Node
	for n := range Node(len(t.nodes)) {
		if t.Within(n, top) || n != Overall && t.Within(top, n) {
			order = append(order, n)
		}
	}
	slices.SortFunc(order, func(a, b Node) int { return strings.Compare(t.nodes[a].id, t.nodes[b].id) })
	categories, listOf = make([]rankfile.Category, len(order)), make([]uint32, len(t.nodes))
	for list, n := range order {
		categories[list], _ = t.Describe(n)
		listOf[n] = uint32(list)
	}
	return categories, listOf
}

var ErrTooMany = fmt.Errorf("there are more than the limit of %d categories", rankfile.MaxCategories)

func (t *Tree) add(c node) Node {
	n := Node(len(t.nodes))
	t.nodes, t.byID[c.id] = append(t.nodes, c), n
	return n
}

// find returns the deepest part of a category that is in the tree, the path
// that led to it, and the levels below it.
func (t *Tree) find(category string) (n Node, path string, missing []string, err error) {
	if n, ok := t.byID[category]; ok {
		return n, category, nil, nil
	}
	if err := checkText("category", category); err != nil {
		return 0, "", nil, err
	}
	levels := SplitPath(category)
	if len(levels) > rankfile.MaxDepth {
		return 0, "", nil, errTooDeep(category)
	}
	if err := checkText("category", strings.Join(levels, separator)); err != nil {
		return 0, "", nil, err
	}
	for known := len(levels); known > 0; known-- {
		path = strings.Join(levels[:known], separator)
		n, ok := t.byID[path]
		if !ok {
			n, ok = t.byPath[path]
		}
		switch {
		case !ok:
		case n == ambiguous:
			return 0, "", nil, fmt.Errorf("several categories are named %s; give the id of one", message.Quote(path))
		case t.nodes[n].depth+len(levels)-known > rankfile.MaxDepth:
			return 0, "", nil, errTooDeep(category)
		default:
			return n, path, levels[known:], nil
		}
	}
	return Overall, "", levels, nil
}

// SplitPath returns a path's trimmed levels. Text that would have an empty
// level, such as "<b>", is one name.
func SplitPath(path string) []string {
	levels := strings.Split(path, ">")
	for i, level := range levels {
		if levels[i] = strings.TrimSpace(level); levels[i] == "" {
			return []string{strings.TrimSpace(path)}
		}
	}
	return levels
}

func categoriesIn(cell string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for category := range strings.SplitSeq(cell, "|") {
			if strings.TrimSpace(category) != "" && !yield(category) {
				return
			}
		}
	}
}

func errTooDeep(category string) error {
	return fmt.Errorf("category %s is deeper than the limit of %d levels", message.Quote(category), rankfile.MaxDepth)
}

func checkText(what, text string) error {
	switch {
	case text == "":
		return errors.New("the " + what + " is empty")
	case len(text) > rankfile.MaxTextBytes:
		return fmt.Errorf("the %s is longer than the limit of %d bytes", what, rankfile.MaxTextBytes)
	case !utf8.ValidString(text):
		return fmt.Errorf("the %s is not UTF-8", what)
	}
	return nil
}

// Describe returns a category, with no size, and the node above it.
func (t *Tree) Describe(n Node) (c rankfile.Category, parent Node) {
	c, parent = rankfile.Category{ID: t.nodes[n].id, Name: t.nodes[n].name}, t.nodes[n].parent
	if parent != Overall {
		c.Parent = t.nodes[parent].id
	}
	return c, parent
}
