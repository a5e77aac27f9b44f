package client

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/salesrank/salesrank/loader"
)

// hiddenSet is the products that no answer may show.
type hiddenSet struct {
	// sieve has a bit set for each of ids. It clears nearly every other product
	// with one hash and one read of a table that stays in cache.
	sieve []uint64
	seed  maphash.Seed
	ids   []string // sorted
	set   *productSet
}

// sieveBits for each id send under one lookup in 64 on to the search.
const sieveBits = 64

func newHiddenSet(hidden *loader.Hidden, versions int) *hiddenSet {
	if hidden == nil {
		return nil
	}
	h := &hiddenSet{
		sieve: make([]uint64, 1<<bits.Len(uint(len(hidden.Products)*sieveBits/64))),
		seed:  maphash.MakeSeed(),
		ids:   hidden.Products,
		set:   newProductSet(slices.Values(hidden.Products), versions),
	}
	for _, id := range h.ids {
		word, bit := h.locate(id)
		*word |= bit
	}
	return h
}

func (h *hiddenSet) locate(id string) (word *uint64, bit uint64) {
	hash := maphash.Comparable(h.seed, id)
	return &h.sieve[hash>>6&uint64(len(h.sieve)-1)], 1 << (hash & 63)
}

func (h *hiddenSet) has(id string) bool {
	if word, bit := h.locate(id); *word&bit == 0 {
		return false
	}
	_, found := slices.BinarySearch(h.ids, id)
	return found
}
