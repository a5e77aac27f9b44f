package rankfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/salesrank/salesrank/rankfile/internal/memory"
)

// Writer writes one rankfile. The bytes depend on the content alone.
//
// It streams the products out, and keeps about 4 bytes for each rank row and 8
// more for each product until [Writer.Finish]. After an error, every call
// returns that error, and what was written is of no use.
type Writer struct {
	err     error
	out     *frameWriter
	header  Header
	tree    *tree
	index   *indexWriter
	members *members

	sales      []sales           // by position; nil until a product has some
	largeUnits map[uint32]uint64 // those that sales cannot hold
	anyKey     bool
	anyUnits   bool
}

// sales holds a product's column values.
type sales struct{ key, units uint32 }

// PlaceError says that a list's ranks are not each of 1 to its size, once.
type PlaceError struct {
	List     int
	Category string
	Rank     int
	Problem  string // "is tied", "is missing" or "is out of range"
}

func (e *PlaceError) Error() string {
	return fmt.Sprintf("rank %d in %q %s", e.Rank, e.Category, e.Problem)
}

func (t *tree) placeError(list uint32, rank uint64, problem string) error {
	return &PlaceError{int(list), t.categories[list].ID, int(rank), problem}
}

// NewWriter starts a file. The categories are sorted by ID, and their sizes are exact.
func NewWriter(w io.Writer, h Header, categories []Category) (*Writer, error) {
	header, err := encodeHeader(h)
	if err != nil {
		return nil, err
	}
	t, err := newTree(slices.Clone(categories))
	if err != nil {
		return nil, err
	}
	encoded, sizes := t.encode()
	if len(encoded) > maxTreeBytes {
		return nil, fmt.Errorf("the categories' ids, names and paths take %d bytes; the limit is %d", len(encoded), maxTreeBytes)
	}
	out := newFrameWriter(w, editionOf(header, encoded, sizes))
	out.section(tagHeader, header)
	out.section(tagCategories, encoded)
	out.section(tagSizes, sizes)
	return &Writer{
		out: out, header: h, tree: t, members: newMembers(t), largeUnits: map[uint32]uint64{},
		index: newIndexWriter(out, t, layoutFor(t.rows), h),
	}, nil
}

// Add writes the next product in ascending order of ([Hash] of ID, ID), and
// keeps no reference to it. A tie may be reported by a later call.
func (w *Writer) Add(p *Product) error {
	if w.err == nil {
		w.err = w.add(p)
	}
	return w.err
}

func (w *Writer) add(p *Product) error {
	if err := w.validate(p); err != nil {
		return err
	}
	position, err := w.index.add(p)
	if err != nil {
		return fmt.Errorf("product %q: %w", p.ID, err)
	}
	if p.HasKey || p.HasUnits {
		w.keepSales(p, position)
	}
	if err := w.members.add(p.Places, position); err != nil {
		return err
	}
	return w.out.err
}

func (w *Writer) validate(p *Product) error {
	if err := checkProductText(p); err != nil {
		return err
	}
	if p.HasKey && !finite(p.Key) || p.HasUnits && p.Units > MaxUnits {
		return fmt.Errorf("product %q: key %g is not finite, or %d units are above the limit of %d", p.ID, p.Key, p.Units, uint64(MaxUnits))
	}
	for _, place := range p.Places {
		if uint64(place.List) >= uint64(len(w.tree.nodes)) {
			return fmt.Errorf("product %q: there is no list number %d", p.ID, place.List)
		}
		if uint64(place.Rank)-1 >= w.tree.size(place.List) {
			return w.tree.placeError(place.List, uint64(place.Rank), "is out of range")
		}
		if place.Previous > MaxProducts || place.Previous > 0 && w.header.Previous == "" {
			return fmt.Errorf("product %q: previous rank %d is out of range, or the header names no previous version", p.ID, place.Previous)
		}
	}
	return nil
}

func checkProductText(p *Product) error {
	if err := checkText("product id", p.ID); err != nil || len(p.Title) == 0 {
		return err
	}
	return checkText("title", p.Title)
}

func (w *Writer) keepSales(p *Product, position uint32) {
	if w.sales == nil {
		w.sales = memory.Scattered[sales](int(w.tree.ranked()))
	}
	if missing := int(position) + 1 - len(w.sales); missing > 0 {
		w.sales = append(w.sales, make([]sales, missing)...)
	}
	units := storedUnits(p)
	if units >= math.MaxUint32 {
		w.largeUnits[position], units = units, math.MaxUint32
	}
	w.sales[position] = sales{storedKey(p), uint32(units)}
	w.anyKey, w.anyUnits = w.anyKey || p.HasKey, w.anyUnits || p.HasUnits
}

// Finish completes the file and returns its version. Movers are given by list
// number, or not at all.
func (w *Writer) Finish(movers []Movers) (version string, err error) {
	if w.err != nil {
		return "", w.err
	}
	if version, w.err = w.finish(movers); w.err != nil {
		return "", w.err
	}
	*w = Writer{err: errors.New("the rankfile is finished already")}
	return version, nil
}

func (w *Writer) finish(movers []Movers) (string, error) {
	if err := w.members.complete(); err != nil {
		return "", err
	}
	encodedMovers, err := encodeMovers(w.tree, movers)
	if err != nil {
		return "", err
	}
	w.index.finish()
	w.members.writeTo(w.out, w.index.products)
	w.writeSales()
	if encodedMovers != nil {
		w.out.section(tagMovers, encodedMovers)
	}
	sum, err := w.out.finish()
	return versionName(w.header.AsOf, sum), err
}

func (w *Writer) writeSales() {
	if w.sales != nil {
		w.sales = append(w.sales, make([]sales, int(w.index.products)-len(w.sales))...)
	}
	if w.anyKey {
		keys := columnWriter{out: w.out}
		for _, s := range w.sales {
			keys.add(uint64(s.key))
		}
		keys.finish(tagKeys)
	}
	if w.anyUnits {
		units := columnWriter{out: w.out}
		for position, s := range w.sales {
			if s.units == math.MaxUint32 {
				units.add(w.largeUnits[uint32(position)])
			} else {
				units.add(uint64(s.units))
			}
		}
		units.finish(tagUnits)
	}
}
