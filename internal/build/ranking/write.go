package ranking

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/salesrank/salesrank/internal/build/assemble"
	"github.com/salesrank/salesrank/rankfile"
)

const batchSize = 2048 // products

// A batch is products made ready for the writer.
type batch struct {
	products []rankfile.Product
	places   []rankfile.Place
}

// Write writes the ranking as a rankfile and returns its version. previous may
// be nil. It is the last use of r: to make room for the writer, it keeps of each
// key only what the file does.
func (r *Ranking) Write(ctx context.Context, w io.Writer, header rankfile.Header, previous *rankfile.File) (string, error) {
	order := r.products.hashOrder()
	keys := make([]float32, r.products.Len())
	inChunks(len(keys), func(_, from, to int) {
		for i := from; i < to; i++ {
			keys[i] = r.products.keys[i].Float32()
		}
	})
	r.products.keys = nil
	Reclaim(len(keys))

	a, err := assemble.New(w, header, r.Categories, previous)
	if err != nil {
		return "", err
	}
	const batches = 4
	ready, free := make(chan *batch, batches), make(chan *batch, batches)
	for range batches {
		free <- new(batch)
	}
	ctx, cancel := context.WithCancel(ctx)
	var preparing errgroup.Group
	defer func() { cancel(); _ = preparing.Wait() }()
	preparing.Go(func() error {
		defer close(ready)
		walk := r.newWalker()
		for from := 0; from < len(keys); from += batchSize {
			select {
			case b := <-free:
				b.fill(walk, order, keys, from)
				ready <- b
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return ctx.Err()
	})
	for b := range ready { // on the caller's goroutine, which may be guarding reads of previous
		for i := range b.products {
			p := &b.products[i]
			if len(p.Places) > rankfile.MaxPlaces {
				return "", fmt.Errorf("product %q is in %d lists, ancestors included; the limit is %d", p.ID, len(p.Places), rankfile.MaxPlaces)
			}
			if err := a.Add(p); err != nil {
				return "", err
			}
		}
		free <- b
	}
	if err := preparing.Wait(); err != nil {
		return "", err
	}
	return a.Finish()
}

// fill takes the products from one place in the order on.
func (b *batch) fill(walk *walker, order []uint32, keys []float32, from int) {
	r, p := walk.Ranking, &walk.products
	products := make([]uint32, min(batchSize, len(keys)-from))
	for i := range products {
		if products[i] = uint32(from + i); order != nil {
			products[i] = order[from+i]
		}
	}
	b.products, b.places = b.products[:0], b.places[:0]
	var overall [batchSize]uint32
	for i, product := range products { // a loop of its own, so that the cache misses overlap
		overall[i] = r.ranks[r.starts[product]]
	}
	for i, product := range products {
		first, ranks := len(b.places), r.ranks[r.starts[product]+1:]
		b.places = append(b.places, rankfile.Place{List: r.overall, Rank: overall[i]})
		for j, list := range walk.lists(p.memberships[product])[1:] {
			b.places = append(b.places, rankfile.Place{List: list, Rank: ranks[j]})
		}
		out := rankfile.Product{ID: p.ids.at(product), Title: p.titles.at(product), Places: slices.Clip(b.places[first:])}
		if !r.OmitSales {
			out.Key, out.Units, out.HasKey, out.HasUnits = keys[product], p.units[product], true, true
		}
		b.products = append(b.products, out)
	}
}

// hashOrder returns the products' numbers in a rankfile's order, or nil if they
// are in it already.
func (p *Products) hashOrder() []uint32 {
	hash := func(i int) uint64 { return rankfile.Hash(p.ids.at(uint32(i))) }
	ordered := 0
	for last := uint64(0); ordered < p.Len(); ordered++ {
		next := hash(ordered)
		if next <= last {
			break
		}
		last = next
	}
	if ordered == p.Len() {
		return nil
	}
	order, hashes := make([]uint32, p.Len()), make([]uint64, p.Len())
	for i := range order {
		order[i], hashes[i] = uint32(i), hash(i)
	}
	slices.SortFunc(order, func(a, b uint32) int {
		if c := cmp.Compare(hashes[a], hashes[b]); c != 0 {
			return c
		}
		return bytes.Compare(p.ids.at(a), p.ids.at(b))
	})
	return order
}

// Reclaim is for between two steps of a run with so many products. If they are
// millions, it gives the last step's memory back to the system: the next one's
// few large arrays would not fit in its holes.
func Reclaim(products int) {
	if products >= 1<<20 {
		debug.FreeOSMemory()
	}
}
