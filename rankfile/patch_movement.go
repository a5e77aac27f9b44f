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
	shifts  []shift  // by the target's list number
	overall *shift
	movedTo []uint32 // for each taken from the overall list, in its old order: its insert, or noPosition
}

type insert struct {
	position uint32
	origin   uint32 // its old position, or noPosition for an arrival
	arrival  uint32 // and then its offset in arrivals
}

var errMovement = badPatch("does not fit its base")

func newMovement(base *File, target *tree, p *patch) (*movement, error) {
	if !base.sharesOneOrder() || target.overall == noList || len(p.arrivals) > math.MaxInt32 {
		return nil, errMovement
	}
	m := &movement{base: base, target: target, arrivals: p.arrivals, renumber: newRenumbering(&base.tree, target)}
	m.allocateShifts()
	if err := m.readInserts(p); err != nil {
		return nil, err
	}
	if err := m.takeOut(p); err != nil {
		return nil, err
	}
	if err := m.putIn(); err != nil {
		return nil, err
	}
	return m, m.anchor()
}

func (m *movement) oldSize(list int) uint64 {
	if m.oldList[list] == noList {
		return 0
	}
	return m.base.size(m.oldList[list])
}

func (m *movement) allocateShifts() {
	m.oldList = slices.Repeat([]uint32{noList}, len(m.target.nodes))
	for old, list := range m.renumber {
		if list != noList {
			m.oldList[list] = uint32(old)
		}
	}
	m.shifts = make([]shift, len(m.oldList))
	var total uint64
	for list := range m.shifts {
		total += shiftBlocksFor(m.oldSize(list))
	}
	blocks := memory.Scattered[shiftBlock](int(total))
	for list := range m.shifts {
		n := shiftBlocksFor(m.oldSize(list))
		m.shifts[list].blocks, blocks = blocks[:n], blocks[n:]
	}
	m.overall = &m.shifts[m.target.overall]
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
		m.inserts = append(m.inserts, insert{readArrival(&arrivals, m.target, &product), noPosition, offset})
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
	var product Product
	take := func(origin uint64) error {
		if err := m.readOld(&product, origin); err != nil {
			return err
		}
		for _, place := range product.Places {
			if !m.shifts[place.List].take(place.Rank - 1) {
				return errMovement
			}
		}
		return nil
	}
	for left, origins := (decoder{rest: p.left}), (gaps{}); len(left.rest) > 0; {
		if err := take(origins.read(&left, m.base.products)); err != nil {
			return err
		}
	}
	for _, in := range m.inserts {
		if in.origin == noPosition {
			continue
		}
		if err := take(uint64(in.origin)); err != nil {
			return err
		}
	}
	return nil
}

// putIn adds those who moved or arrived to each of their lists. The sizes that
// the patch claims say how many each list will get.
func (m *movement) putIn() error {
	// No more can be put in than were in the base or are named by a chain.
	room := m.base.rows + uint64(len(m.arrivals))/2*(MaxDepth+1)
	for list := range m.shifts {
		s := &m.shifts[list]
		n := m.target.size(uint32(list)) - (m.oldSize(list) - uint64(s.taken))
		if n > uint64(len(m.inserts)) || n > room {
			return errMovement
		}
		s.inserts, room = make([]uint32, 0, n), room-n
	}
	var product Product
	for i, in := range m.inserts {
		if in.origin == noPosition {
			readArrival(&decoder{rest: m.arrivals[in.arrival:]}, m.target, &product)
		} else if err := m.readOld(&product, uint64(in.origin)); err != nil {
			return err
		}
		for _, place := range product.Places {
			s := &m.shifts[place.List]
			if len(s.inserts) == cap(s.inserts) || len(s.inserts) > 0 && s.inserts[len(s.inserts)-1] == uint32(i) {
				return errMovement
			}
			s.inserts = append(s.inserts, uint32(i))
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
	var origin, stayed uint32
	for i, in := range m.inserts {
		for ; stayed+uint32(i) < in.position; origin++ {
			if !overall.isTaken(origin) {
				stayed++
			}
		}
		overall.anchors[i] = origin
	}
	overall.seal()
	m.movedTo = slices.Repeat([]uint32{noPosition}, int(overall.taken))
	for i, in := range m.inserts {
		if in.origin != noPosition {
			m.movedTo[overall.takenBefore(in.origin)] = uint32(i)
		}
	}

	buf := make([]uint32, 1024)
	for list := range m.shifts {
		s := &m.shifts[list]
		if s == overall {
			continue
		}
		s.anchors = slices.Repeat([]uint32{uint32(m.oldSize(list))}, len(s.inserts))
		next := 0
		err := m.eachOldRun(list, buf, func(first uint64, origins []uint32) {
			for passed := 0; next < len(s.inserts); next++ {
				n, _ := slices.BinarySearch(origins[passed:], overall.anchors[s.inserts[next]])
				if passed += n; passed == len(origins) {
					return
				}
				s.anchors[next] = uint32(first) + uint32(passed)
			}
		})
		if err != nil {
			return err
		}
		s.seal()
	}
	return nil
}

func (m *movement) eachOldRun(list int, buf []uint32, visit func(first uint64, origins []uint32)) error {
	if m.oldList[list] == noList {
		return nil
	}
	return m.base.eachRun(m.oldList[list], buf, visit)
}

// origins yields each new position, and the old one of the product there.
func (m *movement) origins(yield func(position, origin uint32) bool) {
	inserts, next := m.inserts, uint32(0)
	for position := range uint32(m.target.ranked()) {
		var origin uint32
		if len(inserts) > 0 && inserts[0].position == position {
			origin, inserts = inserts[0].origin, inserts[1:]
		} else {
			for m.overall.isTaken(next) {
				next++
			}
			origin, next = next, next+1
		}
		if !yield(position, origin) {
			return
		}
	}
}
