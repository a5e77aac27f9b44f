package rankwriter

import (
	"fmt"
	"slices"

	"github.com/salesrank/salesrank/rankfile"
)

// past compares products with the previous version.
type past struct {
	file     *rankfile.File
	oldList  []int32    // by list: its number in file, or -1
	contests []contest  // by list
	shown    [][]uint32 // as in File
}

func newPast(previous *rankfile.File, categories []rankfile.Category) *past {
	p := &past{file: previous, oldList: make([]int32, len(categories)), contests: make([]contest, len(categories))}
	for i, c := range categories {
		p.oldList[i] = -1
		if list, ok := previous.List(c.ID); ok {
			p.oldList[i] = int32(list)
		}
	}
	return p
}

func (p *past) movers() []rankfile.Movers {
	movers := make([]rankfile.Movers, len(p.contests))
	for list := range movers {
		movers[list] = p.contests[list].result()
		if p.shown == nil {
			continue
		}
		for _, ranks := range [][]int{movers[list].Climbers, movers[list].Entries} {
			for i, rank := range ranks {
				place, _ := slices.BinarySearch(p.shown[list], uint32(rank))
				ranks[i] = place + 1
			}
		}
	}
	return movers
}

// A pastReader serves one goroutine.
type pastReader struct {
	*past
	oldRank []uint32 // by old list number: the rank of the product at hand
}

func (p *past) newReader() *pastReader {
	return &pastReader{p, make([]uint32, len(p.file.Categories()))}
}

// complete sets a product's previous ranks, and enters it as a mover.
func (r *pastReader) complete(p *rankfile.Product) error {
	// Both files are in hash order, so these lookups read the old one front to back.
	var room [32]rankfile.Place
	old, err := r.file.AppendPlaces(room[:0], string(p.ID))
	if err != nil {
		return fmt.Errorf("the previous version %s: %w", r.file.Version(), err)
	}
	for _, place := range old {
		r.oldRank[place.List] = uint32(r.file.ShownRank(int(place.List), int(place.Rank)))
	}
	for i := range p.Places {
		place := &p.Places[i]
		if int(place.List) >= len(r.oldList) {
			continue // for the writer to refuse
		}
		place.Previous = 0
		if list := r.oldList[place.List]; list >= 0 {
			place.Previous = r.oldRank[list]
		}
		shown := *place
		if r.shown != nil {
			shown.Rank = r.shown[place.List][place.Rank-1]
		}
		if shown.Previous == 0 || shown.Rank < shown.Previous {
			r.contests[place.List].enter(shown)
		}
	}
	for _, place := range old {
		r.oldRank[place.List] = 0
	}
	return nil
}
