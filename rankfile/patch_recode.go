package rankfile

import "github.com/salesrank/salesrank/internal/memory"

// A recoder is the short way for the 99 in 100 products that did not move: their chains
// stand, and only their ranks are shifted. It leaves every other record to its rewriter.
//
// It takes each step for a batch of records before the next, so that the blocks of their
// shifts have time to arrive.
type recoder struct {
	*rewriter
	lists []recodedList // nil if the tree has changed

	records []recodedRecord
	cells   [recodedCells]cell
	blockOf [recodedCells]uint64 // for each cell, an index of movement.blocks
	crowded []uint32             // the cells whose blocks are
}

const recodedCells = 256

type recodedList struct {
	firstBlock uint32
	newWidth   uint32
}

type recodedRecord struct {
	offset, id, body, title, end uint64
	first, last                  uint32 // its cells: none, if it is left to the rewriter
	overall                      uint32 // the cell of that list
}

func newRecoder(r *rewriter) *recoder {
	c := &recoder{rewriter: r}
	if r.base.sameShape(r.target) && len(r.blocks) < noPosition/2 {
		var blocks uint32
		for list, link := range r.target.links {
			c.lists = append(c.lists, recodedList{blocks, link.width()})
			blocks += uint32(len(r.shifts[list].blocks))
		}
	}
	return c
}

func (c *recoder) recode(s *shard) error {
	f := c.base
	for at := f.skipZeros(s, s.records.start); at < s.records.end; {
		var cells uint32
		for c.records = c.records[:0]; at < s.records.end && cells < recodedCells*7/8 && len(c.records) < recodedCells; {
			id, body := f.record(s, span{at, s.records.end})
			if body.end == 0 {
				return errRecord
			}
			c.records = append(c.records, recodedRecord{})
			r := &c.records[len(c.records)-1]
			r.offset, r.id, r.body, r.end, r.first, r.last = at, id, body.start, body.end, cells, cells
			if c.decode(r); r.last > cells {
				memory.FetchAll(c.blocks, c.blockOf[cells:r.last])
			}
			cells, at = r.last, f.skipZeros(s, body.end)
		}
		if err := c.shiftCells(c.cells[:cells]); err != nil {
			return err
		} else if err := c.encode(s); err != nil {
			return err
		}
	}
	return nil
}

// decode fills in a record's cells, but for their new ranks. It gives an unusual record none.
func (c *recoder) decode(r *recodedRecord) {
	if c.lists == nil {
		return
	}
	f, n, end := c.base, r.first, r.end*8
	fields, at := f.readScale(r.body)
	for more := true; more; {
		head := uint32(f.raw.Bits(at)) & (1<<(f.headWidth()&31) - 1)
		rest := head >> (f.listWidth & 31)
		last := n + rest&(1<<(f.chainWidth&31)-1)
		if last >= recodedCells {
			return
		} else if n == r.first {
			r.overall = last
		}
		if at = c.decodeChain(c.cells[n:last+1], head&(1<<(f.listWidth&31)-1), fields, at+f.headWidth(), end); at > end {
			return
		}
		c.cells[n].head, n, more = head|startsChain, last+1, rest>>(f.chainWidth&31) != 0
	}
	if c.cells[r.overall].List != f.overall {
		return
	}
	cells, lists, bits := c.cells[r.first:n], c.lists, c.overall.blockBits&31
	for i, blocks := 0, c.blockOf[r.first:n]; i < len(cells) && i < len(blocks); i++ {
		l := &lists[cells[i].List]
		cells[i].width, blocks[i] = l.newWidth, uint64(l.firstBlock+(cells[i].Previous-1)>>bits)
	}
	r.title, r.last = bytesFor(at), n
}

// decodeChain is readChain for cells. It skips the changes, and a rank becomes the previous one.
func (c *recoder) decodeChain(chain []cell, list uint32, fields *[32]placeField, at, end uint64) uint64 {
	raw, links := c.base.raw, c.base.links
	for i := range chain {
		if uint64(list) >= uint64(len(links)) || at > end {
			return end + 1
		}
		cell, link := &chain[i], links[list]
		field := &fields[link.width()]
		cell.List, cell.Previous, cell.head = list, uint32(raw.Bits(at))&field.rankMask+1, 0
		list, at = link.up(), at+uint64(field.width)
	}
	return at
}

// shiftCells gives the cells their new ranks. An old rank that is out of range may get any,
// and the content hash then refuses the result.
func (c *recoder) shiftCells(cells []cell) error {
	blocks, mask, crowded := c.blocks, uint32(1)<<c.overall.blockBits-1, c.crowded[:0]
	for i, block := range c.blockOf[:len(cells)] {
		if block >= uint64(len(blocks)) {
			return errRecord
		}
		cell, b := &cells[i], &blocks[block]
		if cell.Rank = cell.Previous + b.gain((cell.Previous-1)&mask); b.crowded() {
			crowded = append(crowded, uint32(i))
		}
	}
	c.crowded = crowded
	for _, i := range crowded {
		c.shifts[cells[i].List].prefetch(&blocks[c.blockOf[i]])
	}
	for _, i := range crowded {
		cell := &cells[i]
		if uint64(cell.Previous) > c.base.size(cell.List) {
			return errRecord
		}
		cell.Rank = c.shifts[cell.List].stayed(cell.Previous-1) + 1
	}
	return nil
}

func (c *recoder) encode(s *shard) error {
	data, index := c.base.data, c.index
	for i := range c.records {
		r := &c.records[i]
		id := data[r.id:r.body]
		h := hash(id)
		if r.first == r.last || h >= c.arrivalKey.hash || !c.stayed(r.overall) {
			if err := c.rewrite(s, r.offset); err != nil {
				return err
			}
			continue
		}
		index.reach(h)
		text := c.target.appendCells(append(index.text, id...), c.cells[r.first:r.last], c.withPrevious)
		if r.title < r.end {
			text = append(text, data[r.title:r.end]...)
		}
		index.staged = append(index.staged, staged{h, c.cells[r.overall].Rank - 1, uint32(len(id)), uint32(len(text) - len(index.text)), uint32(r.offset >> pageBits)})
		index.text = text
	}
	return nil
}

// stayed reports whether the product with a cell in the overall list was not taken out of it.
func (c *recoder) stayed(overall uint32) bool {
	origin, b := c.cells[overall].Previous-1, &c.blocks[c.blockOf[overall]]
	if uint64(origin) >= c.base.products {
		return false // for the rewriter to refuse
	} else if b.crowded() {
		_, taken := c.overall.takenBefore(origin)
		return !taken
	}
	return !b.hasTaken(origin & (1<<(c.overall.blockBits&31) - 1))
}
