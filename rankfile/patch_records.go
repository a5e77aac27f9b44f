package rankfile

import (
	"cmp"
	"math"
	"slices"
)

// rewriter merges the base's records with the arrivals, both in hash order.
type rewriter struct {
	*movement
	index        *indexWriter
	chainer      *chainer
	withPrevious bool
	former       ranksByList
	old          Product
	record       []byte

	unread     decoder // the arrivals after the next
	arrival    Product
	arrivalKey sortKey // the greatest hash and no id, if there are no more
	arrivalAt  uint32
}

func rewriteRecords(m *movement, index *indexWriter, h Header) error {
	r := &rewriter{
		movement: m, index: index, chainer: newChainer(m.target), withPrevious: h.Previous != "",
		former: make(ranksByList, len(m.shifts)), unread: decoder{rest: m.arrivals},
	}
	var largest uint64
	for _, s := range m.base.shards {
		largest = max(largest, s.records.size())
	}
	index.reserve(largest*17/16, m.base.products/uint64(len(m.base.shards))*17/16)
	r.nextArrival()
	recoder := newRecoder(r)
	for i := range m.base.shards {
		if err := cmp.Or(index.out.err, recoder.recode(&m.base.shards[i])); err != nil {
			return err
		}
	}
	for r.arrivalKey.id != nil && index.out.err == nil {
		if err := r.addArrival(nil); err != nil {
			return err
		}
	}
	index.finish()
	return nil
}

func (r *rewriter) nextArrival() {
	if r.arrivalKey = (sortKey{hash: math.MaxUint64}); len(r.unread.rest) > 0 {
		r.arrivalAt = readArrival(&r.unread, r.target, &r.arrival)
		r.arrivalKey = keyOf(r.arrival.ID)
	}
}

// rewrite adds the product whose old record is at an offset, unless it left, after the arrivals before it.
func (r *rewriter) rewrite(s *shard, offset uint64) error {
	p := &r.old
	if _, err := r.base.read(p, s, span{offset, s.records.end}); err != nil {
		return err
	}
	p.Places = r.renumber.apply(p.Places)
	for key := keyOf(p.ID); r.arrivalKey.id != nil; {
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
	for i := range p.Places {
		p.Places[i].Previous = p.Places[i].Rank
	}
	page := uint32(offset >> pageBits)
	if n, taken := r.overall.takenBefore(origin); taken && r.movedTo[n] == noPosition {
		return nil
	} else if taken {
		return r.addInserted(p, r.movedTo[n], page)
	}
	for i, place := range p.Places {
		p.Places[i].Rank = r.shifts[place.List].stayed(place.Rank-1) + 1
	}
	return r.add(p, page)
}

func (r *rewriter) addArrival(was []Place) error {
	r.former.set(was)
	for i, place := range r.arrival.Places {
		r.arrival.Places[i].Previous = r.former[place.List]
	}
	r.former.clear(was)
	insert, _ := slices.BinarySearchFunc(r.inserts, r.arrivalAt, func(in insert, at uint32) int { return cmp.Compare(in.position, at) })
	err := r.addInserted(&r.arrival, uint32(insert), noPage)
	r.nextArrival()
	return err
}

func (r *rewriter) addInserted(p *Product, insert, page uint32) error {
	ranks := r.ranksOf(insert)
	if len(ranks) != len(p.Places) {
		return errMovement
	}
	for i, rank := range ranks {
		p.Places[i].Rank = rank
	}
	return r.add(p, page)
}

// add takes a product with its new ranks, and the page of its old record.
func (r *rewriter) add(p *Product, page uint32) error {
	position, err := r.target.overallRank(p.Places)-1, r.chainer.split(p.Places)
	if uint64(position) >= r.target.ranked() {
		return errMovement
	} else if err == nil {
		r.record = r.chainer.appendRecord(r.record[:0], p, r.withPrevious)
		_, err = r.index.addRecord(keyOf(p.ID), r.record, position)
	}
	if err != nil {
		return corrupt("the patch does not fit its base at product %.100q: %v", p.ID, err)
	}
	r.index.staged[len(r.index.staged)-1].page = page
	return nil
}
