package rankfile

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

// ApplyPatch writes the version that a patch makes of base, which must have
// passed [File.Check], and returns its name.
//
// It streams, on one goroutine, with about 7 bytes of memory for each product
// and 70 for each that moved. The content hash proves the result only at the
// end, so after an error what was written must be thrown away.
func ApplyPatch(w io.Writer, base *File, patch []byte) (version string, err error) {
	p, err := decodePatch(patch)
	if err != nil {
		return "", err
	}
	if p.base != base.sum {
		return "", fmt.Errorf("the patch is for a version that ends in -%x, not for %s", p.base[:4], base.version)
	}
	encodedHeader, categories, sizes := p.section(tagHeader, base), p.section(tagCategories, base), p.section(tagSizes, base)
	header, err := decodeHeader(encodedHeader)
	if err != nil {
		return "", err
	}
	target, err := decodeTree(categories, sizes)
	if err != nil {
		return "", err
	}
	m, err := newMovement(base, target, p)
	if err != nil {
		return "", err
	}
	if 1<<p.layout.shardBits > target.rows+1 {
		return "", badPatch("asks for more shards than rows")
	}

	out := newFrameWriter(w, format, editionOf(encodedHeader, categories, sizes))
	for _, part := range p.parts {
		switch {
		case part.from != fromMovement:
			out.section(part.tag, p.section(part.tag, base))
		case part.tag == tagRecords: // with the shard table and the positions
			err = rewriteRecords(m, newIndexWriter(out, target, p.layout, header))
		case part.tag == tagLists:
			err = rewriteLists(m, out)
		case part.tag == tagKeys:
			err = applyColumn(out, part, base.keys.in(base), m)
		case part.tag == tagUnits:
			err = applyColumn(out, part, base.units.in(base), m)
		}
		if err := cmp.Or(out.err, err); err != nil {
			return "", err
		}
	}
	sum, err := out.finish()
	if err != nil {
		return "", err
	}
	if sum != p.target {
		return "", badPatch("does not give the version that it promises")
	}
	return versionName(header.AsOf, sum), nil
}

// rewriter merges the base's records with the arrivals, both in hash order.
type rewriter struct {
	*movement
	index    *indexWriter
	former   ranksByList
	sameTree bool // then the list numbers and the chains stand

	unread     decoder // the arrivals after the next
	arrival    Product
	arrivalKey sortKey // no id if there are no more
	arrivalAt  uint32
}

func rewriteRecords(m *movement, index *indexWriter) error {
	r := rewriter{movement: m, index: index, former: make(ranksByList, len(m.shifts)), unread: decoder{rest: m.arrivals}}
	r.sameTree = slices.EqualFunc(m.base.categories, m.target.categories, func(a, b Category) bool {
		return a.ID == b.ID && a.Parent == b.Parent
	})
	r.nextArrival()
	olds, batch := scanner{file: m.base}, make([]Product, 32)
	for n := len(batch); n == len(batch) && index.out.err == nil; {
		for n = 0; n < len(batch) && olds.next(&batch[n]); n++ {
			if !r.sameTree {
				batch[n].Places = m.renumber.apply(batch[n].Places)
			}
			for _, place := range batch[n].Places {
				m.shifts[place.List].prefetch(place.Rank - 1)
			}
		}
		for i := range n {
			if err := r.rewrite(&batch[i]); err != nil {
				return err
			}
		}
	}
	for r.arrivalKey.id != nil && olds.err == nil && index.out.err == nil {
		if err := r.addArrival(nil); err != nil {
			return err
		}
	}
	index.finish()
	return olds.err
}

func (r *rewriter) nextArrival() {
	if r.arrivalKey = (sortKey{}); len(r.unread.rest) > 0 {
		r.arrivalAt = readArrival(&r.unread, r.target, &r.arrival)
		r.arrivalKey = keyOf(r.arrival.ID)
	}
}

// rewrite adds an old product, unless it left, after the arrivals before it.
func (r *rewriter) rewrite(p *Product) error {
	key := keyOf(p.ID)
	for r.arrivalKey.id != nil {
		order := r.arrivalKey.compare(key)
		if order == 0 { // its lists or its title changed
			return r.addArrival(p.Places)
		} else if order > 0 {
			break
		} else if err := r.addArrival(nil); err != nil {
			return err
		}
	}
	origin := r.target.overallRank(p.Places) - 1
	if origin == noPosition {
		return errRecord
	}
	if !r.overall.isTaken(origin) {
		for i, place := range p.Places {
			p.Places[i] = Place{place.List, r.shifts[place.List].stayed(place.Rank-1) + 1, place.Rank}
		}
		if !r.sameTree {
			return r.add(p)
		}
		r.index.chainer.adopt(p.Places)
		return misfit(p, r.index.addChained(p, key))
	}
	insert := r.movedTo[r.overall.takenBefore(origin)]
	if insert == noPosition {
		return nil
	}
	for i := range p.Places {
		p.Places[i].Previous = p.Places[i].Rank
	}
	return r.addInserted(p, insert)
}

func (r *rewriter) addArrival(was []Place) error {
	r.former.set(was)
	for i, place := range r.arrival.Places {
		r.arrival.Places[i].Previous = r.former[place.List]
	}
	r.former.clear(was)
	insert, _ := slices.BinarySearchFunc(r.inserts, r.arrivalAt, func(in insert, at uint32) int { return cmp.Compare(in.position, at) })
	err := r.addInserted(&r.arrival, uint32(insert))
	r.nextArrival()
	return err
}

func (r *rewriter) addInserted(p *Product, insert uint32) error {
	for i, place := range p.Places {
		index, ok := r.shifts[place.List].inserted(insert, len(r.inserts))
		if !ok {
			return errMovement
		}
		p.Places[i].Rank = index + 1
	}
	return r.add(p)
}

func (r *rewriter) add(p *Product) error { return misfit(p, r.index.add(p)) }

func misfit(p *Product, err error) error {
	if err == nil {
		return nil
	}
	return corrupt("the patch does not fit its base at product %.100q: %v", p.ID, err)
}

// rewriteLists merges each old list, less those taken out, with those put in.
func rewriteLists(m *movement, out *frameWriter) error {
	forms := slices.Repeat([]byte{listRising}, len(m.shifts))
	forms[m.target.overall] = listImplicit
	out.write(forms)

	var w risingWriter
	var encoded []byte
	products, buf, fits := m.target.ranked(), make([]uint32, 256), true
	for list := range m.shifts {
		s := &m.shifts[list]
		if s == m.overall {
			continue
		}
		if m.target.size(uint32(list)) > products {
			return errMovement
		}
		w.start(m.target.size(uint32(list)), products)
		next := 0
		putUpTo := func(index uint32) {
			for ; next < len(s.inserts) && s.anchors[next] <= index; next++ {
				w.add(m.inserts[s.inserts[next]].position)
			}
		}
		err := m.eachOldRun(list, buf, func(first uint64, origins []uint32) {
			for _, origin := range origins {
				m.overall.prefetch(origin)
			}
			for i, origin := range origins {
				index := uint32(first) + uint32(i)
				if putUpTo(index); s.isTaken(index) {
					continue
				}
				position := m.overall.stayed(origin)
				if fits = fits && uint64(position) < products; fits {
					w.add(position)
				}
			}
		})
		if err != nil {
			return err
		}
		if !fits {
			return errList
		}
		putUpTo(noPosition)
		encoded = w.appendTo(encoded[:0])
		out.write(encoded)
	}
	out.endSection(tagLists)
	return nil
}
