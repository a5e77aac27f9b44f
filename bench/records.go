package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

// A place is a product's rank in the list of that number.
type place struct{ List, Rank uint32 }

// records is what every peer is loaded from: the ranks in memory, grouped by
// product, in each order that a peer likes best.
type records struct {
	header     rankfile.Header
	categories []rankfile.Category
	products   []record // in a rankfile's order
	byID       []record
	places     []place // each product's, in the order of its badges
	queries    *queries
}

type record struct {
	id     []byte
	places []place
}

func (r *records) pages() int { return len(r.products) / pageSize }

func readRecords(path string) (r *records, err error) {
	r = new(records)
	if r.queries, err = uniformQueries(path); err != nil {
		return nil, err
	}
	err = loader.Read(path, func(f *rankfile.File) error {
		r.header, r.categories, r.places = f.Header(), f.Categories(), make([]place, 0, rankRows(f))
		overall, _ := f.List(rankfile.Overall)
		order := func(p place) uint64 {
			if int(p.List) == overall {
				return 0
			}
			return uint64(p.Rank)<<32 | uint64(p.List)
		}
		ids := make([]byte, 0, 10*f.Len())
		for p, err := range f.Products() {
			if err != nil {
				return err
			}
			for _, at := range p.Places {
				r.places = append(r.places, place{at.List, at.Rank})
			}
			ids = append(ids, p.ID...)
			places := r.places[len(r.places)-len(p.Places):]
			slices.SortFunc(places, func(a, b place) int { return cmp.Compare(order(a), order(b)) })
			r.products = append(r.products, record{ids[len(ids)-len(p.ID):], places})
		}
		return nil
	})
	r.byID = slices.Clone(r.products)
	slices.SortFunc(r.byID, func(a, b record) int { return strings.Compare(string(a.id), string(b.id)) })
	// Lay them out in that order too, or loading would pay for cache misses of ours.
	ids, places := make([]byte, 0, 10*len(r.byID)), make([]place, 0, len(r.places))
	for i, p := range r.byID {
		ids, places = append(ids, p.id...), append(places, p.places...)
		r.byID[i] = record{ids[len(ids)-len(p.id):], places[len(places)-len(p.places):]}
	}
	return r, err
}
