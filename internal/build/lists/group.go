package lists

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/salesrank/salesrank/internal/build/assemble"
	"github.com/salesrank/salesrank/rankfile"
)

// batch is one partition's products, in the order of a rankfile.
type batch struct {
	products []rankfile.Product
	places   []rankfile.Place
	text     []byte // ids and titles
	unscored int64
	err      error
}

// write groups the partitions on the workers, and writes them on this goroutine.
func (b *build) write(ctx context.Context, w io.Writer, header rankfile.Header) error {
	out, err := assemble.New(w, header, b.categories, b.Previous)
	if err != nil {
		return err
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ready := make([]chan *batch, min(b.workers, 8)) // the one writer keeps up with no more
	for worker := range ready {
		ready[worker] = make(chan *batch)
		wg.Go(func() {
			g := grouper{build: b, lastIn: make([]uint32, len(b.categories))}
			var batches [2]batch // the writer is done with one once it takes the other
			for turn := 0; worker+turn*len(ready) < partitions; turn++ {
				next := &batches[turn%2]
				next.err = g.group(worker+turn*len(ready), next)
				select {
				case ready[worker] <- next:
				case <-ctx.Done():
					return
				}
			}
		})
	}
	for partition := range partitions {
		b.Progress("writing", int64(partition), partitions)
		select {
		case next := <-ready[partition%len(ready)]:
			if err := b.writeBatch(out, next); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	b.summary.Version, err = out.Finish()
	return cmp.Or(err, ctx.Err())
}

func (b *build) writeBatch(out *assemble.Assembler, next *batch) error {
	if next.err != nil {
		return next.err
	}
	for i := range next.products {
		if err := out.Add(&next.products[i]); err != nil {
			return err
		}
	}
	b.summary.Products += int64(len(next.products))
	b.summary.Unscored += next.unscored
	return nil
}

// grouper turns partitions into batches, reusing its memory.
type grouper struct {
	*build
	buffer   []byte
	text     []byte
	slots    []uint32 // a hash table of 1 + an index in products
	products []product
	places   []place
	sorted   []sortable
	lastIn   []uint32 // by list: the serial of the last product found in it
	serial   uint32
}

// product gathers what its rows say.
type product struct {
	hash      uint64
	id, title span
	rows      uint32 // later, where its next place goes
	differ    has    // the figures on which its rows disagree
	sales
}

type span struct {
	start uint64
	size  uint32
}

func (s span) of(text []byte) []byte { return text[s.start:][:s.size] }

type place struct{ product, list, rank uint32 }

type sortable struct {
	hash    uint64
	product uint32
}

func (g *grouper) group(partition int, out *batch) error {
	g.text, g.products, g.places, g.sorted = out.text[:0], g.products[:0], g.places[:0], g.sorted[:0]
	clear(g.slots)
	if err := g.rows.each(partition, &g.buffer, g.add); err != nil {
		return err
	}
	for i := range g.products {
		g.sorted = append(g.sorted, sortable{g.products[i].hash, uint32(i)})
	}
	slices.SortFunc(g.sorted, func(a, b sortable) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return bytes.Compare(g.products[a.product].id.of(g.text), g.products[b.product].id.of(g.text))
	})

	out.text, out.products, out.unscored = g.text, out.products[:0], 0
	out.places = slices.Grow(out.places[:0], len(g.places))[:len(g.places)]
	start := uint32(0)
	for _, s := range g.sorted {
		p := &g.products[s.product]
		finished := rankfile.Product{ID: p.id.of(g.text), Title: p.title.of(g.text), Places: out.places[start : start+p.rows]}
		if !g.OmitSales {
			p.setSales(&finished)
			out.unscored += int64(min(p.differ, 1))
		}
		out.products = append(out.products, finished)
		p.rows, start = start, start+p.rows
	}
	for _, place := range g.places {
		p := &g.products[place.product]
		out.places[p.rows] = rankfile.Place{List: place.list, Rank: place.rank}
		p.rows++
	}
	return g.check(out.products)
}

func (g *grouper) add(r *row) {
	index := g.find(r.product)
	p := &g.products[index]
	p.rows++
	g.places = append(g.places, place{index, g.listOf[r.node], uint32(r.rank)})
	if r.sales != p.sales {
		p.merge(&r.sales)
	}
	// Of several titles the least is kept, so that row order does not matter.
	if len(r.title) > 0 && (p.title.size == 0 || bytes.Compare(r.title, p.title.of(g.text)) < 0) {
		p.title = g.keep(r.title)
	}
}

func (g *grouper) keep(text []byte) span {
	g.text = append(g.text, text...)
	return span{uint64(len(g.text) - len(text)), uint32(len(text))}
}

// find returns a product's index, adding it if it is new.
func (g *grouper) find(id []byte) uint32 {
	if 2*len(g.products) >= len(g.slots) {
		g.grow()
	}
	hash, mask := rankfile.Hash(id), uint64(len(g.slots)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot := g.slots[i]
		if slot == 0 {
			g.products = append(g.products, product{hash: hash, id: g.keep(id)})
			g.slots[i] = uint32(len(g.products))
			return g.slots[i] - 1
		}
		if p := &g.products[slot-1]; p.hash == hash && bytes.Equal(p.id.of(g.text), id) {
			return slot - 1
		}
	}
}

func (g *grouper) grow() {
	g.slots = make([]uint32, max(2*len(g.slots), 64))
	mask := uint64(len(g.slots) - 1)
	for index := range g.products {
		i := g.products[index].hash & mask
		for g.slots[i] != 0 {
			i = (i + 1) & mask
		}
		g.slots[i] = uint32(index + 1)
	}
}

// merge takes a row's figures. A row that lacks one disagrees with no other.
func (p *product) merge(s *sales) {
	if kind := s.has & (hasScore | hasKey); kind != 0 {
		if p.has&kind != 0 && p.key != s.key {
			p.differ |= kind
		}
		p.key = s.key
	}
	if s.has&hasUnits != 0 {
		if p.has&hasUnits != 0 && p.units != s.units {
			p.differ |= hasUnits
		}
		p.units = s.units
	}
	p.has |= s.has
}

func (p *product) setSales(out *rankfile.Product) {
	agreed := p.has &^ p.differ
	if agreed&(hasScore|hasKey) != 0 {
		out.Key, out.HasKey = p.stored(), true
	}
	if agreed&hasUnits != 0 {
		out.Units, out.HasUnits = p.units, true
	}
}

// check refuses a product that is in one list twice, or in too many.
func (g *grouper) check(products []rankfile.Product) error {
	for i := range products {
		p, twice := &products[i], noList
		g.serial++
		for _, place := range p.Places {
			if g.lastIn[place.List] == g.serial {
				twice = min(twice, place.List)
			}
			g.lastIn[place.List] = g.serial
		}
		if twice != noList {
			return g.explainTwice(p.ID, g.nodeOf(twice))
		}
		if len(p.Places) > rankfile.MaxPlaces {
			return errTooManyLists(p)
		}
	}
	return nil
}
