package rankfile

import (
	"cmp"
	"math"
	"slices"

	"github.com/salesrank/salesrank/internal/memory"
)

// movement is a patch's few moves in the overall list, worked out for every list.
type movement struct {
	base     *File
	target   *tree
	arrivals []byte
	renumber renumbering
	oldList  []uint32 // by the target's list number; noList if it is new

	inserts []insert // all who moved or arrived, by ascending position
	ranks   []uint32 // for each of them, its new ranks in the order of its places
	shifts  []shift  // by the target's list number
	overall *shift
	blocks  []shiftBlock // those of all the shifts
	movedTo []uint32     // for each taken from the overall list, in its old order: its insert, or noPosition
}

type insert struct {
	position  uint32
	origin    uint32 // its old position, or noPosition for an arrival
	arrival   uint32 // and then its offset in arrivals
	firstRank uint32 // an index of ranks
}

var errMovement = badPatch("does not fit its base")

func newMovement(base *File, target *tree, p *patch) (*movement, error) {
	if !base.sharesOneOrder() || target.overall == noList || len(p.arrivals) > math.MaxInt32 {
		return nil, errMovement
	}
	m := &movement{base: base, target: target, arrivals: p.arrivals, renumber: newRenumbering(&base.tree, target)}
	m.oldList = slices.Repeat([]uint32{noList}, len(target.nodes))
	for old, list := range m.renumber {
		if list != noList {
			m.oldList[list] = uint32(old)
		}
	}
	m.shifts = make([]shift, len(m.oldList))
	m.overall = &m.shifts[target.overall]
	if err := m.readInserts(p); err != nil {
		return nil, err
	}
	if err := m.takeOut(p); err != nil {
		return nil, err
	}
	if err := m.putIn(); err != nil {
		return nil, err
	}
	m.allocateBlocks()
	if err := m.anchor(); err != nil {
		return nil, err
	}
	m.rankInserts()
	return m, nil
}

func (m *movement) oldSize(list int) uint64 {
	if m.oldList[list] == noList {
		return 0
	}
	return m.base.size(m.oldList[list])
}

func (m *movement) allocateBlocks() {
	bits := blockBitsFor(m.base.products, uint64(len(m.inserts)+len(m.overall.taken)))
	var total uint64
	for list := range m.shifts {
		total += m.oldSize(list)>>bits + 2
	}
	m.blocks = memory.Scattered[shiftBlock](int(total))
	rest := m.blocks
	for list := range m.shifts {
		s, n := &m.shifts[list], m.oldSize(list)>>bits+2
		s.blocks, s.blockBits, rest = rest[:n], bits, rest[n:]
	}
}

func (m *movement) readInserts(p *patch) error {
	moved, arrivals := decoder{rest: p.moved}, decoder{rest: p.arrivals}
	numbers := 0 // two for each who moved
	for _, b := range p.moved {
		numbers += int(^b >> 7)
	}
	m.inserts = make([]insert, 0, numbers/2+len(p.arrivals)/16) // growing would leave much garbage
	for positions := (gaps{}); len(moved.rest) > 0; {
		position, origin := positions.read(&moved, m.target.ranked()), moved.number(MaxProducts)
		m.inserts = append(m.inserts, insert{position: uint32(position), origin: uint32(origin)})
	}
	for product := (Product{}); len(arrivals.rest) > 0; {
		offset := uint32(len(p.arrivals) - len(arrivals.rest))
		m.inserts = append(m.inserts, insert{position: readArrival(&arrivals, m.target, &product), origin: noPosition, arrival: offset})
	}
	slices.SortFunc(m.inserts, func(a, b insert) int { return cmp.Compare(a.position, b.position) })
	for i := 1; i < len(m.inserts); i++ {
		if m.inserts[i].position == m.inserts[i-1].position {
			return errMovement
		}
	}
	if moved.bad || arrivals.bad {
		return errMovement
	}
	return nil
}

// readOld fills in the product at an old position, by the target's list numbers.
// A list that is gone is left out.
func (m *movement) readOld(p *Product, origin uint64) error {
	if origin >= m.base.products {
		return errMovement
	}
	if err := m.base.readAt(p, m.base.offsetAt(origin)); err != nil {
		return err
	}
	if uint64(m.base.overallRank(p.Places)) != origin+1 {
		return errRecord
	}
	p.Places = m.renumber.apply(p.Places)
	return nil
}

// takeOut takes those who left or moved out of each of their lists.
func (m *movement) takeOut(p *patch) error {
	origins, left := make([]uint32, 0, len(m.inserts)+len(p.left)), decoder{rest: p.left}
	for gaps := (gaps{}); len(left.rest) > 0; {
		origins = append(origins, uint32(gaps.read(&left, m.base.products)))
	}
	for _, in := range m.inserts {
		if in.origin != noPosition {
			origins = append(origins, in.origin)
		}
	}
	slices.Sort(origins)
	share := float64(min(uint64(len(origins)), m.base.products)) / float64(m.base.products+1)
	for list := range m.shifts { // a guess, since growing would leave much garbage
		m.shifts[list].taken = make([]uint32, 0, int(1.1*share*float64(m.oldSize(list))))
	}
	var product Product
	for i, origin := range origins {
		if i+readAhead < len(origins) {
			m.prefetchOld(origins[i+readAhead])
		}
		if err := m.readOld(&product, uint64(origin)); err != nil {
			return err
		}
		for _, place := range product.Places {
			s := &m.shifts[place.List]
			if len(s.taken) > 0 && s.taken[len(s.taken)-1] >= place.Rank-1 {
				return errMovement
			}
			s.taken = append(s.taken, place.Rank-1)
		}
	}
	if left.bad {
		return errMovement
	}
	return nil
}

// readAhead is how many products before its turn an old record is asked for.
const readAhead = 8

func (m *movement) prefetchOld(origin uint32) {
	if uint64(origin) < m.base.products {
		m.base.raw.FetchLines(min(m.base.offsetAt(uint64(origin)), m.base.records.end), 2)
	}
}

// putIn adds those who moved or arrived to each of their lists. The sizes that
// the patch claims say how many each list will get.
func (m *movement) putIn() error {
	// No more can be put in than were in the base or are named by a chain.
	room, rows := min(m.base.rows+uint64(len(m.arrivals))/2*(MaxDepth+1), math.MaxUint32), uint64(0)
	for list := range m.shifts {
		s := &m.shifts[list]
		n := m.target.size(uint32(list)) - (m.oldSize(list) - uint64(len(s.taken)))
		if n > uint64(len(m.inserts)) || rows+n > room {
			return errMovement
		}
		s.inserts, rows = make([]uint32, 0, n), rows+n
	}
	m.ranks = make([]uint32, 0, rows)
	var product Product
	for i, in := range m.inserts {
		m.prefetchOld(m.inserts[min(i+readAhead, len(m.inserts)-1)].origin)
		if in.origin == noPosition {
			readArrival(&decoder{rest: m.arrivals[in.arrival:]}, m.target, &product)
		} else if err := m.readOld(&product, uint64(in.origin)); err != nil {
			return err
		}
		m.inserts[i].firstRank = uint32(len(m.ranks))
		for _, place := range product.Places {
			s := &m.shifts[place.List]
			if len(s.inserts) == cap(s.inserts) || len(s.inserts) > 0 && s.inserts[len(s.inserts)-1] == uint32(i) {
				return errMovement
			}
			s.inserts, m.ranks = append(s.inserts, uint32(i)), append(m.ranks, place.List) // until rankInserts
		}
	}
	unfilled := func(s shift) bool { return len(s.inserts) != cap(s.inserts) }
	if slices.ContainsFunc(m.shifts, unfilled) || len(m.overall.inserts) != len(m.inserts) {
		return errMovement
	}
	return nil
}

// anchor finds where each insert goes: in the overall list, after as many who
// stayed as its position says; in any other, after the same products.
func (m *movement) anchor() error {
	overall := m.overall
	overall.anchors = make([]uint32, len(m.inserts))
	var taken uint32
	for i, in := range m.inserts {
		stayed := in.position - uint32(i)
		for int(taken) < len(overall.taken) && overall.taken[taken] < stayed+taken {
			taken++
		}
		overall.anchors[i] = stayed + taken
	}
	overall.seal()
	m.movedTo = slices.Repeat([]uint32{noPosition}, len(overall.taken))
	for i, in := range m.inserts {
		if in.origin != noPosition {
			n, _ := overall.takenBefore(in.origin)
			m.movedTo[n] = uint32(i)
		}
	}
	for list := range m.shifts {
		if s := &m.shifts[list]; s != overall {
			if err := m.anchorIn(list); err != nil {
				return err
			}
			s.seal()
		}
	}
	return nil
}

// anchorIn reads only those runs of an old list into which somebody is put.
func (m *movement) anchorIn(list int) error {
	s, old, size := &m.shifts[list], m.oldList[list], m.oldSize(list)
	s.anchors = slices.Repeat([]uint32{uint32(size)}, len(s.inserts))
	shape := risingShape(size, m.base.products)
	var room [sampleEvery]uint32
	for first, next := uint64(0), 0; first < size && next < len(s.inserts); first += sampleEvery {
		if first+sampleEvery < size && m.base.sampled(old, &shape, first/sampleEvery+1) < uint64(m.overall.anchors[s.inserts[next]]) {
			continue
		}
		origins := room[:min(sampleEvery, size-first)]
		if err := m.base.readList(origins, old, first); err != nil {
			return err
		}
		for passed := uint32(0); next < len(s.inserts); next++ {
			if passed += below(origins[passed:], m.overall.anchors[s.inserts[next]]); int(passed) == len(origins) {
				break
			}
			s.anchors[next] = uint32(first) + passed
		}
	}
	return nil
}

// rankInserts replaces each list number in ranks by the rank. In this order every list is read front to back.
func (m *movement) rankInserts() {
	put := make([]uint32, len(m.shifts))
	for i, list := range m.ranks {
		s := &m.shifts[list]
		anchor := s.anchors[put[list]]
		taken, _ := s.takenBefore(anchor)
		put[list]++
		m.ranks[i] = anchor - taken + put[list]
	}
}

// ranksOf returns an insert's new ranks.
func (m *movement) ranksOf(insert uint32) []uint32 {
	if int(insert)+1 == len(m.inserts) {
		return m.ranks[m.inserts[insert].firstRank:]
	}
	return m.ranks[m.inserts[insert].firstRank:m.inserts[insert+1].firstRank]
}

// origins yields runs of the new positions: the first, and the old position of the product at each.
func (m *movement) origins(yield func(first uint32, origins []uint32) bool) {
	inserts, taken, next := m.inserts, m.overall.taken, uint32(0)
	room := make([]uint32, runValues)
	for first, end := uint32(0), uint32(m.target.ranked()); first < end; first += runValues {
		origins := room[:min(runValues, end-first)]
		for i := range origins {
			if len(inserts) > 0 && inserts[0].position == first+uint32(i) {
				origins[i], inserts = inserts[0].origin, inserts[1:]
				continue
			}
			for len(taken) > 0 && taken[0] == next {
				taken, next = taken[1:], next+1
			}
			origins[i], next = next, next+1
		}
		if !yield(first, origins) {
			return
		}
	}
}
