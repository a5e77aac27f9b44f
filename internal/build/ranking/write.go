package ranking

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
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
// be nil.
func (r *Ranking) Write(ctx context.Context, w io.Writer, header rankfile.Header, previous *rankfile.File) (string, error) {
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
		for products := range slices.Chunk(r.products.hashOrder(), batchSize) {
			select {
			case b := <-free:
				b.fill(walk, products)
				ready <- b
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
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

func (b *batch) fill(walk *walker, products []uint32) {
	r, p := walk.Ranking, walk.products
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
			out.Key, out.Units, out.HasKey, out.HasUnits = p.keys[product].Float32(), p.units[product], true, true
		}
		b.products = append(b.products, out)
	}
}

// hashOrder returns the products' numbers in a rankfile's order.
func (p *Products) hashOrder() []uint32 {
	order := make([]uint32, p.Len())
	sorted, last := true, uint64(0)
	for i := range order {
		hash := rankfile.Hash(p.ids.at(uint32(i)))
		order[i], sorted, last = uint32(i), sorted && hash > last, hash
	}
	if !sorted {
		hashes := make([]uint64, len(order))
		for _, i := range order {
			hashes[i] = rankfile.Hash(p.ids.at(i))
		}
		slices.SortFunc(order, func(a, b uint32) int {
			if c := cmp.Compare(hashes[a], hashes[b]); c != 0 {
				return c
			}
			return bytes.Compare(p.ids.at(a), p.ids.at(b))
		})
	}
	return order
}
