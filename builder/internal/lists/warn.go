package lists

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/salesrank/salesrank/internal/category"
	"github.com/salesrank/salesrank/internal/message"
)

// warn notes the categories that are valid but may not be what was meant.
func (b *build) warn() {
	if pairs := b.lookalikes(); len(pairs) > 0 {
		b.summary.Warnings = append(b.summary.Warnings, b.describeLookalikes(pairs[0]))
	}
	if b.Categories == "" {
		return
	}
	undefined := slices.DeleteFunc(b.given(), b.tree.Defined)
	if len(undefined) > 0 {
		b.summary.Warnings = append(b.summary.Warnings, fmt.Sprintf("%s does not define %s, which was read as a path (categories like it: %d)",
			b.Categories, message.Quote(b.tree.ID(undefined[0])), len(undefined)-1))
	}
}

// given returns the categories that have rows, and Overall, in order of id.
func (b *build) given() []category.Node {
	nodes := []category.Node{category.Overall}
	for node, l := range b.lists[1:] {
		if l.size > 0 {
			nodes = append(nodes, category.Node(node+1))
		}
	}
	slices.SortFunc(nodes, func(x, y category.Node) int { return strings.Compare(b.tree.ID(x), b.tree.ID(y)) })
	return nodes
}

// lookalikes returns pairs of categories that a person would take for one.
func (b *build) lookalikes() (pairs [][2]category.Node) {
	first := map[string]category.Node{}
	for _, node := range b.given() {
		folded := strings.TrimRight(strings.ToLower(norm.NFKC.String(b.tree.ID(node))), ".")
		if other, ok := first[folded]; !ok {
			first[folded] = node
		} else if !b.tree.Defined(other) || !b.tree.Defined(node) {
			pairs = append(pairs, [2]category.Node{other, node})
		}
	}
	return pairs
}

func (b *build) describeLookalikes(pair [2]category.Node) string {
	return fmt.Sprintf("%+.80q and %+.80q are two categories, since ids are exact; spell them alike if they are one", b.tree.ID(pair[0]), b.tree.ID(pair[1]))
}
