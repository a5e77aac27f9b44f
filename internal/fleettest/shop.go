// Package fleettest is what the tests of publishing, following and loading
// share: tiny shops whose every hour is known, a real S3 server and ways to make
// things fail.
package fleettest

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/rankwriter"
	"github.com/salesrank/salesrank/rankfile"
)

// Start is the as-of time of hour 0.
var Start = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

// Departments are the shop's categories, in order of id. Product n is in
// department n modulo their number.
var Departments = []string{"books", "garden", "kitchen", "music"}

// Shop is a ranking in which, each hour, three products leap to the top and the
// rest keep their order. The zero value has 400 products.
type Shop struct {
	Name     string
	Products int
	Without  string // a department whose rows are missing
	Prefix   string // of every product's id
}

// Hour is one rankfile of a Shop.
type Hour struct {
	Path, Version string
	Size          int64
}

const leapsPerHour = 3

// key is product n's score: its last leap, or else its place at the start.
func (s Shop) key(n, hour int) int {
	size := cmp.Or(s.Products, 400)
	if leaps := hour * leapsPerHour; n < leaps {
		return size + 1 + n + (leaps-1-n)/size*size
	}
	return n + 1
}

// ID returns the id of product n.
func (s Shop) ID(n int) string { return fmt.Sprintf("%sP%05d", s.Prefix, n) }

// Department returns the category of product n.
func Department(n int) string { return Departments[n%len(Departments)] }

// Order returns the numbers of a category's products at an hour, best first.
func (s Shop) Order(category string, hour int) []int {
	var order []int
	for n := range cmp.Or(s.Products, 400) {
		if Department(n) != s.Without && (category == rankfile.Overall || Department(n) == category) {
			order = append(order, n)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return s.key(b, hour) - s.key(a, hour) })
	return order
}

// Hours writes the first n hours, each built on the one before.
func (s Shop) Hours(t testing.TB, n int) []Hour {
	t.Helper()
	dir, hours := t.TempDir(), make([]Hour, n)
	for i := range hours {
		hours[i] = s.Write(t, filepath.Join(dir, fmt.Sprintf("hour%d.rank", i)), i, hours[max(i-1, 0)].Path)
	}
	return hours
}

// Hour writes one hour, with no previous ranks.
func (s Shop) Hour(t testing.TB, hour int) Hour {
	t.Helper()
	return s.Write(t, filepath.Join(t.TempDir(), "hour.rank"), hour, "")
}

// Write writes an hour to path, with previous ranks if previous names a file.
func (s Shop) Write(t testing.TB, path string, hour int, previous string) Hour {
	t.Helper()
	out, err := os.Create(path)
	Must(t, err)
	defer out.Close()
	var old *rankfile.File
	if previous != "" { // not by the loader, whose own tests use this package
		data, err := os.ReadFile(previous)
		Must(t, err)
		old, err = rankfile.Open(data)
		Must(t, err)
	}
	h := Hour{Path: path}
	h.Version, err = s.write(out, hour, old)
	Must(t, err)
	h.Size, err = out.Seek(0, io.SeekCurrent)
	Must(t, err)
	return h
}

func (s Shop) write(w io.Writer, hour int, previous *rankfile.File) (string, error) {
	var categories []rankfile.Category
	places := map[int][]rankfile.Place{}
	for list, id := range append(slices.Clone(Departments), rankfile.Overall) {
		order := s.Order(id, hour)
		categories = append(categories, rankfile.Category{ID: id, Name: id, Size: len(order)})
		for i, n := range order {
			places[n] = append(places[n], rankfile.Place{List: uint32(list), Rank: uint32(i + 1)})
		}
	}
	var products []rankfile.Product
	for n, in := range places {
		key := s.key(n, hour)
		products = append(products, rankfile.Product{
			ID: []byte(s.ID(n)), Places: in, Key: float32(key), HasKey: true, Units: uint64(key), HasUnits: true,
		})
	}
	slices.SortFunc(products, func(a, b rankfile.Product) int { return cmp.Compare(rankfile.Hash(a.ID), rankfile.Hash(b.ID)) })
	header := rankfile.Header{Name: s.Name, AsOf: Start.Add(time.Duration(hour) * time.Hour)}
	return rankwriter.File{Header: header, Categories: categories, Previous: previous}.Write(w, products)
}

// HourOf returns the number of a version's hour.
func HourOf(version string) int { return int(manifest.AsOf(version).Sub(Start) / time.Hour) }
