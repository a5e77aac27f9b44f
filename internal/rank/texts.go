package rank

// texts is a column of byte strings. Those past its end are empty.
type texts struct {
	bytes []byte
	ends  []uint32 // modulo 4 GiB
	bases []int    // where each run of textsPerBase starts
}

// textsPerBase is few enough that they take under 4 GiB.
const textsPerBase = 1 << 16

func (t *texts) add(text []byte) {
	t.note(len(t.bytes), len(t.bytes)+len(text))
	t.bytes = append(t.bytes, text...)
}

// note records where the next text lies.
func (t *texts) note(start, end int) {
	if len(t.ends)%textsPerBase == 0 {
		t.bases = append(t.bases, start)
	}
	t.ends = append(t.ends, uint32(end))
}

// pad adds empty texts until there are n.
func (t *texts) pad(n int) {
	for len(t.ends) < n {
		t.add(nil)
	}
}

func (t *texts) take(from *texts) {
	for i := range uint32(len(from.ends)) {
		start, end := from.span(i)
		t.note(len(t.bytes)+start, len(t.bytes)+end)
	}
	t.bytes, *from = append(t.bytes, from.bytes...), texts{from.bytes[:0], from.ends[:0], from.bases[:0]}
}

func (t *texts) at(i uint32) []byte {
	if int(i) >= len(t.ends) {
		return nil
	}
	start, end := t.span(i)
	return t.bytes[start:end]
}

func (t *texts) span(i uint32) (start, end int) {
	base, before := t.bases[i/textsPerBase], uint32(0)
	if i > 0 {
		before = t.ends[i-1]
	}
	return base + int(before-uint32(base)), base + int(t.ends[i]-uint32(base))
}
