package workload

import (
	"math/rand/v2"
	"strconv"
)

// A Category is one node of the shop's tree. The overall list is not one.
type Category struct {
	ID, Name string
	Parent   int // an earlier index in Categories, or -1
}

// referenceLevels is the width of each level. With overall they make 20,000 lists.
var referenceLevels = [...]int{30, 400, 3_500, 16_069}

const guideBits = 16

type tree struct {
	categories []Category
	leaves     []leaf
	guide      []int32        // by a draw's top bits, the first leaf that it can fall in
	seconds    bool           // whether one product in four is in a second leaf
	nouns      map[int]string // by leaf, what a readable shop calls its products
}

type leaf struct {
	category int
	last     uint32 // the largest draw that falls in it
}

func referenceTree(seed uint64) *tree {
	t := &tree{seconds: true}
	r := rand.New(rand.NewPCG(seed, 0))
	kinds := [...]string{"Department ", "Aisle ", "Shelf ", "Category "}
	level := 0 // where the newest level starts
	for depth, width := range referenceLevels {
		above := level
		level = len(t.categories)
		for i := range width {
			parent := above + i // so that none is childless
			if depth == 0 {
				parent = -1
			} else if parent >= level {
				parent = above + r.IntN(level-above)
			}
			id := strconv.Itoa(len(t.categories) + 1)
			t.categories = append(t.categories, Category{id, kinds[depth] + id, parent})
		}
	}
	leaves := r.Perm(len(t.categories) - level)
	for i := range leaves {
		leaves[i] += level
	}
	t.weigh(leaves, func(i int) float64 { return 1 / float64(i+1) })
	return t
}

// weigh shares the 32-bit draws among the leaves by weight.
func (t *tree) weigh(leaves []int, weight func(i int) float64) {
	var total, sum float64
	for i := range leaves {
		total += weight(i)
	}
	for i, category := range leaves {
		sum += weight(i)
		last := uint32(sum / total * (1<<32 - 1))
		t.leaves = append(t.leaves, leaf{category, last})
		for len(t.guide) <= int(last>>(32-guideBits)) {
			t.guide = append(t.guide, int32(i))
		}
	}
}

func (t *tree) pick(draw uint32) int {
	i := t.guide[draw>>(32-guideBits)]
	for t.leaves[i].last < draw {
		i++
	}
	return t.leaves[i].category
}

// Categories returns the tree, parents first. The caller must not change it.
func (s *Shop) Categories() []Category { return s.tree.categories }

// AppendLeaves appends the nth product's one or two leaves, as indexes in Categories.
func (s *Shop) AppendLeaves(dst []int, n int) []int {
	r := stream(mix(s.leafKey + uint64(n)))
	draw := r.next()
	first := s.tree.pick(uint32(draw >> 32))
	dst = append(dst, first)
	if !s.tree.seconds || draw%4 != 0 {
		return dst
	}
	for {
		if second := s.tree.pick(uint32(r.next())); second != first {
			return append(dst, second)
		}
	}
}
