package workload

import (
	"math"
	"regexp"
	"slices"
	"testing"
	"time"
)

func newShop(t testing.TB, config Config) *Shop {
	t.Helper()
	s, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got/want-1) > tolerance {
		t.Errorf("%s: %g, want %g within %g%%", what, got, want, 100*tolerance)
	}
}

func TestSizesOutOfRangeAreRefused(t *testing.T) {
	for _, products := range []int{0, -1, 1e9 + 1} {
		if _, err := New(Config{Products: products}); err == nil {
			t.Errorf("%d products: no error", products)
		}
	}
}

func TestIDsAreDistinctAndWellSpelled(t *testing.T) {
	for spelling, pattern := range map[Spelling]string{
		ASIN:    `^B0[0-9A-Z]{8}$`,
		Decimal: `^[0-9]{1,10}$`,
		UUID:    `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`,
	} {
		s, valid, seen := newShop(t, Config{Products: 50_000, IDs: spelling}), regexp.MustCompile(pattern), map[string]bool{}
		for n := range s.CatalogSize() {
			id := string(s.AppendID(nil, n))
			if seen[id] || n < 1000 && !valid.MatchString(id) {
				t.Fatalf("%s: product %d has the id %q", spelling, n, id)
			}
			seen[id] = true
		}
	}
}

func TestTreeHasTheReferenceShape(t *testing.T) {
	s := newShop(t, Config{Products: 100_000})
	categories := s.Categories()
	if len(categories)+1 != 20_000 {
		t.Errorf("%d lists", len(categories)+1)
	}
	sizes, rows := make([]int, len(categories)), 0
	for n := range s.CatalogSize() {
		var lists []int
		for _, leaf := range s.AppendLeaves(nil, n) {
			sizes[leaf]++
			for c := leaf; c >= 0 && !slices.Contains(lists, c); c = categories[c].Parent {
				lists = append(lists, c)
			}
		}
		rows += 1 + len(lists)
	}
	near(t, "rows a product", float64(rows)/float64(s.CatalogSize()), 6, 0.01)
	slices.Sort(sizes)
	near(t, "largest leaf over the tenth largest", float64(sizes[len(sizes)-1])/float64(sizes[len(sizes)-10]), 10, 0.1)
}

func TestAFullSizeHourHasTheReferenceShape(t *testing.T) {
	var paid, retracted, repeated, bulk, best float64
	var last Order
	for _, o := range newShop(t, Config{Products: FullSize}).Orders(Evening) {
		switch {
		case o.Time.Before(last.Time) || !o.Time.Truncate(time.Hour).Equal(Evening):
			t.Fatalf("%v follows %v", o, last)
		case o == last:
			repeated++
		case o.State != "paid":
			retracted++
		case o.Quantity > buyerCap:
			bulk++
		case o.Product == 0:
			best++
			fallthrough
		default:
			paid++
		}
		last = o
	}
	near(t, "orders", paid, 416_667, 0.01)
	near(t, "retracted", retracted/paid, 0.02, 0.05)
	near(t, "repeated", repeated/paid, 0.01, 0.05)
	near(t, "bulk", bulk, 83, 0.4)
	near(t, "best seller", best, 4_900, 0.05)
}
