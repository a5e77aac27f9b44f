package rankfile

import (
	"cmp"
	"slices"

	"github.com/salesrank/salesrank/rankfile/internal/cache"
)

// usualPlaces is how many places a lookup has room for on its stack.
const usualPlaces = 32

// label is what a badge says of its category, in one cache line.
type label struct {
	id, name, path string
	size           int
	_              int
}

func labelsOf(categories []Category) []label {
	labels := make([]label, len(categories))
	for i, c := range categories {
		labels[i] = label{id: c.ID, name: c.Name, path: c.Path, size: c.Size}
	}
	return labels
}

// AppendBadges appends a product's badges to dst: overall first, then best rank
// first, then by category id. An unknown product has none. It does not allocate
// if dst has room and the product is in at most 32 lists.
func (f *File) AppendBadges(dst []Badge, product string) ([]Badge, error) {
	var room [usualPlaces]Place
	places, err := f.AppendPlaces(room[:0], product)
	if err != nil {
		return dst, err
	}
	f.sortForBadges(places)
	all := slices.Grow(dst, len(places))[:len(dst)+len(places)]
	badges := all[len(dst):]
	for i, p := range places {
		l, b := &f.labels[p.List], &badges[i]
		if int(p.Rank) > l.size || p.Previous > MaxProducts {
			return dst, errRecord
		}
		b.Category, b.Name, b.Path = l.id, l.name, l.path
		b.Rank, b.Of, b.Previous = int(p.Rank), l.size, int(p.Previous)
	}
	return all, nil
}

func (f *File) sortForBadges(places []Place) {
	overall := f.overall
	order := func(p Place) uint64 {
		if p.List == overall {
			return 0
		}
		return uint64(p.Rank)<<32 | uint64(p.List)
	}
	if len(places) > usualPlaces {
		slices.SortFunc(places, func(a, b Place) int { return cmp.Compare(order(a), order(b)) })
		return
	}
	for i := 1; i < len(places); i++ { // a chain is nearly in order already
		p, j := places[i], i
		for key := order(p); j > 0 && order(places[j-1]) > key; j-- {
			places[j] = places[j-1]
		}
		places[j] = p
	}
}

// AppendPlaces appends a product's places to dst, in no stated order. It is
// cheaper than [File.AppendBadges], and cheapest for products in hash order.
func (f *File) AppendPlaces(dst []Place, product string) ([]Place, error) {
	body, err := f.find(product)
	if body.end == 0 {
		return dst, err
	}
	places, _, err := f.appendPlaces(dst, body)
	if err != nil {
		return dst, err
	}
	return places, nil
}

// Prefetch starts to load the products' records and returns at once, so that
// their cache misses overlap. Look them up next, up to about 100 at a time.
func (f *File) Prefetch(products ...string) {
	for _, product := range products {
		s, bucket := f.locate(hash(product))
		cache.Fetch(&f.data[s.table+bucket*s.width/8])
	}
}

// Position returns a product's number in this file, which is below [File.Len].
// For a product in the overall list it is that rank less one.
func (f *File) Position(product string) (position uint32, ok bool, err error) {
	var room [usualPlaces]Place
	places, err := f.AppendPlaces(room[:0], product)
	if len(places) == 0 {
		return 0, false, err
	}
	p := places[0]
	if rank := f.overallRank(places); rank > 0 {
		p = Place{List: f.overall, Rank: rank}
	}
	if uint64(p.Rank) > f.size(p.List) {
		return 0, false, errRecord
	}
	var found [1]uint32
	err = f.readList(found[:], p.List, uint64(p.Rank-1))
	return found[0], err == nil, err
}
