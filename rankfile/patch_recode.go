package rankfile

// A recoder is the short way for the 99 in 100 products that did not move: their chains
// stand, and only their ranks are shifted. It leaves every other record to its rewriter.
//
// It takes each step for a batch of records before the next, so that the cache misses
// of their shifts overlap.
type recoder struct {
	*rewriter
	lists []recodedList // nil if the tree has changed

	records []recodedRecord
	cells   [recodedCells]cell
	blockOf [recodedCells]*shiftBlock
}

const recodedCells = 512

// A recodedList is all that a recoder needs of a list, so that most lists stay in cache.
type recodedList struct {
	up, oldSize, firstBlock uint32
	oldWidth, width         uint8
}

type recodedRecord struct {
	offset, id, body, title, end uint64
	first, last                  uint32 // its cells: none, if it is left to the rewriter
	overall                      uint32 // the cell of that list
}

func newRecoder(r *rewriter) *recoder {
	c := &recoder{rewriter: r}
	if r.base.sameShape(r.target) {
		var blocks uint32
		for list, old := range r.base.nodes {
			c.lists = append(c.lists, recodedList{old.up, old.size, blocks, uint8(old.width), uint8(r.target.nodes[list].width)})
			blocks += uint32(len(r.shifts[list].blocks))
		}
	}
	return c
}

func (c *recoder) recode(s *shard) error {
	for at := c.base.skipZeros(s, s.records.start); at < s.records.end; {
		var cells uint32
		for c.records = c.records[:0]; at < s.records.end && cells < recodedCells*3/4 && len(c.records) < recodedCells; {
			id, body := c.base.record(s, span{at, s.records.end})
			if body.end == 0 {
				return errRecord
			}
			c.records = append(c.records, recodedRecord{offset: at, id: id, body: body.start, end: body.end, first: cells, last: cells})
			record := &c.records[len(c.records)-1]
			c.decode(record)
			cells, at = record.last, c.base.skipZeros(s, body.end)
		}
		c.shiftCells(c.cells[:cells])
		if err := c.encode(s); err != nil {
			return err
		}
	}
	return nil
}

// decode fills in a record's cells, but for their new ranks. It gives an unusual record none.
func (c *recoder) decode(r *recodedRecord) {
	f, lists, n := c.base, c.lists, r.first
	at, end, bits := r.body*8, r.end*8, c.overall.blockBits&31
	var scale uint32
	if f.header.Previous != "" {
		scale, at = uint32(f.raw.Bits(at))%(1<<scaleWidth), at+scaleWidth
	}
	changeWidths := &changeWidths[scale]
	for more := true; more; {
		head := uint32(f.raw.Bits(at))&(1<<(f.headWidth()&31)-1) | startsChain
		list, last := head&(1<<(f.listWidth&31)-1), n+head>>(f.listWidth&31)&(1<<(f.chainWidth&31)-1)
		if more, at = head>>((f.listWidth+f.chainWidth)&31)&1 != 0, at+f.headWidth(); last >= recodedCells {
			return
		}
		if n == r.first {
			r.overall = last
		}
		for ; n <= last; n++ {
			if uint64(list) >= uint64(len(lists)) || at > end {
				return
			}
			l := &lists[list]
			index := uint32(f.raw.Bits(at)) & (1<<(l.oldWidth&31) - 1)
			if index >= l.oldSize {
				return
			}
			cell := &c.cells[n%recodedCells]
			cell.List, cell.Previous, cell.width, cell.head = list, index+1, uint32(l.width), head
			c.blockOf[n%recodedCells] = &c.blocks[l.firstBlock+index>>bits]
			at += uint64(l.oldWidth) + uint64(changeWidths[l.oldWidth%32])
			list, head = l.up, 0
		}
		if at > end {
			return
		}
	}
	if c.cells[r.overall].List == f.overall {
		r.title, r.last = bytesFor(at), n
	}
}

// changeWidths gives the width of a change by the scale and the rank's width.
var changeWidths = func() (widths [1 << scaleWidth][32]uint8) {
	for scale := 1; scale < len(widths); scale++ {
		for width := range widths[scale] {
			widths[scale][width] = uint8(changeFields[width+scale].width)
		}
	}
	return widths
}()

func (c *recoder) shiftCells(cells []cell) {
	mask := uint32(1)<<c.overall.blockBits - 1
	for i, b := range c.blockOf[:len(cells)] {
		cell := &cells[i]
		cell.Rank = cell.Previous + b.gain((cell.Previous-1)&mask)
	}
	for i, b := range c.blockOf[:len(cells)] {
		if cell := &cells[i]; b.crowded() {
			cell.Rank = c.shifts[cell.List].stayed(cell.Previous-1) + 1
		}
	}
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
	origin, b := c.cells[overall].Previous-1, c.blockOf[overall]
	if b.crowded() {
		_, taken := c.overall.takenBefore(origin)
		return !taken
	}
	return !b.hasTaken(origin & (1<<(c.overall.blockBits&31) - 1))
}
