package catalog

import (
	"encoding/binary"
	"math/bits"

	"github.com/salesrank/salesrank/builder/internal/records"
)

// A record is what one row says of a product or, once those are merged, all
// that is known of it:
//
//	uvarint  length of id
//	         id
//	uvarint  length of body << flagBits | flags
//	         body: [parent] [title] category...
//
// Parent and title have a length before them, and categories are uvarints.
type record struct {
	id, body []byte
	flags    flags
}

type flags uint8

const (
	hasParent flags = 1 << iota
	hasTitle
	inactive
	isParent
	// alias marks a name under which orders may list the parent. Unlike a
	// variant's id it need not be unique, and is dropped if it is not.
	alias
	flagBits = iota
)

// A fact is a record before it is encoded.
type fact struct {
	id, parent, title []byte
	categories        []uint32
	flags             flags // hasParent and hasTitle follow from the fields
}

func (f *fact) appendRecord(dst []byte) []byte {
	flags, size := f.flags, 0
	if len(f.parent) > 0 {
		flags, size = flags|hasParent, uvarintLen(len(f.parent))+len(f.parent)
	}
	if len(f.title) > 0 {
		flags, size = flags|hasTitle, size+uvarintLen(len(f.title))+len(f.title)
	}
	for _, category := range f.categories {
		size += uvarintLen(int(category))
	}
	dst = binary.AppendUvarint(records.AppendText(dst, f.id), uint64(size)<<flagBits|uint64(flags))
	if len(f.parent) > 0 {
		dst = records.AppendText(dst, f.parent)
	}
	if len(f.title) > 0 {
		dst = records.AppendText(dst, f.title)
	}
	for _, category := range f.categories {
		dst = binary.AppendUvarint(dst, uint64(category))
	}
	return dst
}

// decode reads the first record of data and returns the others.
func (r *record) decode(data []byte) (rest []byte) {
	r.id, data = records.CutText(data)
	head, data := records.CutNumber(data)
	end := head >> flagBits
	r.flags, r.body = flags(head&(1<<flagBits-1)), data[:end]
	return data[end:]
}

func (r *record) entry() Entry {
	e := Entry{Known: true, Inactive: r.flags&inactive != 0, categories: r.body}
	if r.flags&hasParent != 0 {
		e.Parent, e.categories = records.CutText(e.categories)
	}
	if r.flags&hasTitle != 0 {
		e.Title, e.categories = records.CutText(e.categories)
	}
	return e
}

func uvarintLen(v int) int { return (bits.Len(uint(v)|1) + 6) / 7 }
