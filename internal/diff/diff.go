// Package diff finds what changed between any two versions of a ranking. It
// compares the files themselves, whatever previous ranks they store.
package diff

import (
	"cmp"
	"context"
	"slices"

	"github.com/salesrank/salesrank/rankfile"
)

// Products counts what became of the ranked products.
type Products struct {
	Entered, Left int
	// Of those in both versions, how many are in other lists than they were,
	// and how many have another rank in a list that they stayed in.
	Refiled, Moved int
}

// CompareProducts reads both files through once.
func CompareProducts(ctx context.Context, old, new *rankfile.File) (Products, error) {
	// By list of new, the product's rank in old. One more is for lists that are gone.
	ranks := make([]uint32, len(new.Categories())+1)
	lists := make([]int, len(old.Categories()))
	for i, c := range old.Categories() {
		var ok bool
		if lists[i], ok = new.List(c.ID); !ok {
			lists[i] = len(ranks) - 1
		}
	}
	var (
		counts Products
		before []rankfile.Place
		seen   int
	)
	for p, err := range new.Products() {
		if seen++; err == nil && seen%(1<<16) == 1 {
			err = ctx.Err()
		}
		if err == nil {
			before, err = old.AppendPlaces(before[:0], string(p.ID))
		}
		if err != nil {
			return Products{}, err
		}
		if len(before) == 0 {
			counts.Entered++
			continue
		}
		for _, place := range before {
			ranks[lists[place.List]] = place.Rank
		}
		refiled, moved := len(before) != len(p.Places), false
		for _, place := range p.Places {
			was := ranks[place.List]
			refiled, moved = refiled || was == 0, moved || was != 0 && was != place.Rank
		}
		for _, place := range before {
			ranks[lists[place.List]] = 0
		}
		if refiled {
			counts.Refiled++
		}
		if moved {
			counts.Moved++
		}
	}
	counts.Left = old.Len() - (new.Len() - counts.Entered)
	return counts, nil
}

// A Category is one that changed. The side that lacks it has the zero value.
type Category struct{ Old, New rankfile.Category }

// Growth returns how many products the category gained, or lost if negative.
func (c Category) Growth() int { return c.New.Size - c.Old.Size }

// Categories sorts the categories that changed by how. Each slice has the
// largest change in size first.
type Categories struct {
	Added, Removed []Category
	Renamed        []Category // or put under another parent
	Resized        []Category // in both versions; never overall
}

// CompareCategories matches categories by id.
func CompareCategories(old, new *rankfile.File) Categories {
	var changes Categories
	for _, was := range old.Categories() {
		list, ok := new.List(was.ID)
		if !ok {
			changes.Removed = append(changes.Removed, Category{Old: was})
			continue
		}
		is := new.Categories()[list]
		if was.Name != is.Name || was.Parent != is.Parent {
			changes.Renamed = append(changes.Renamed, Category{was, is})
		}
		if was.Size != is.Size && is.ID != rankfile.Overall {
			changes.Resized = append(changes.Resized, Category{was, is})
		}
	}
	for _, is := range new.Categories() {
		if _, ok := old.List(is.ID); !ok {
			changes.Added = append(changes.Added, Category{New: is})
		}
	}
	for _, kind := range [][]Category{changes.Added, changes.Removed, changes.Renamed, changes.Resized} {
		slices.SortStableFunc(kind, func(a, b Category) int {
			return cmp.Compare(max(b.Growth(), -b.Growth()), max(a.Growth(), -a.Growth()))
		})
	}
	return changes
}

// Top returns the first n rows of a category in f, each with its rank in other,
// or 0, as Previous. A category that f lacks has no rows.
func Top(f, other *rankfile.File, category string, n int) ([]rankfile.Row, error) {
	list, ok := f.List(category)
	if !ok {
		return nil, nil
	}
	ranks := make([]int, min(n, f.Categories()[list].Size))
	for i := range ranks {
		ranks[i] = i + 1
	}
	rows, err := f.AppendRows(nil, list, ranks)
	if err != nil {
		return nil, err
	}
	var badges []rankfile.Badge
	for i := range rows {
		if badges, err = other.AppendBadges(badges[:0], rows[i].Product); err != nil {
			return nil, err
		}
		rows[i].Previous = 0
		for _, badge := range badges {
			if badge.Category == category {
				rows[i].Previous = badge.Rank
			}
		}
	}
	return rows, nil
}
