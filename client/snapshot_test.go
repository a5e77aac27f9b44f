package client_test

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
)

var clothes = []clienttest.List{
	overall("jeans", "chinos", "scarf", "cords"),
	{Category: "w", Name: "Women", Products: []string{"jeans", "scarf"}},
	{Category: "w1", Name: "Scarves", Parent: "w", Products: []string{"scarf"}},
	{Category: "w2", Name: "Pants", Parent: "w", Products: []string{"jeans"}},
	{Category: "x", Name: "Men", Products: []string{"chinos", "cords"}},
	{Category: "x1", Name: "Pants", Parent: "x", Products: []string{"chinos", "cords"}},
	{Category: "x2", Name: "Socks", Parent: "x"},
}

func TestBadges(t *testing.T) {
	s := snapshot(t, clienttest.New(t, clothes...))
	products := []string{"scarf", "hat", "", "cords", "SCARF"}
	want := "[[#3 overall #1 in Scarves #2 in Women] [] [] [#4 overall #2 in Men #2 in Pants] []]"
	batch, err := s.BatchBadges(nil, products)
	if got := fmt.Sprint(batch); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	for i, product := range products {
		if badges, err := s.Badges(product); err != nil || !slices.Equal(badges, batch[i]) {
			t.Errorf("%q alone: %v, %v", product, badges, err)
		}
	}

	b, ok, err := s.BadgeIn("x1", "cords")
	if want := (client.Badge{Category: "x1", Name: "Pants", Path: "Men > Pants", Rank: 2, Of: 2}); b != want || !ok || err != nil {
		t.Errorf("in one category: %#v, %v, %v", b, ok, err)
	}
	if _, ok, err := s.BadgeIn("w", "cords"); ok || err != nil {
		t.Errorf("in another category: %v, %v", ok, err)
	}
}

func TestABatchOfAnySizeAgreesWithSingleLookups(t *testing.T) {
	lists := []clienttest.List{overall(numbered(300, 0)...)}
	for i := range 40 { // more badges than a batch sets aside for a product
		lists = append(lists, clienttest.List{Category: fmt.Sprint("c", i), Products: numbered(i+1, i)})
	}
	s := snapshot(t, clienttest.New(t, lists...))
	var batch [][]client.Badge
	for _, n := range []int{3, 0, 64, 65, 2, 310} {
		products := numbered(n, 1)
		var err error
		if batch, err = s.BatchBadges(batch, products); err != nil || len(batch) != n {
			t.Fatalf("%d products: %d answers, %v", n, len(batch), err)
		}
		for i, product := range products {
			if alone, _ := s.Badges(product); !slices.Equal(alone, batch[i]) {
				t.Fatalf("%s: %v alone, %v in a batch of %d", product, alone, batch[i], n)
			}
		}
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	shop := clienttest.NewShop(t)
	shop.Publish(clothes...)
	products := []string{"scarf", "hat", "jeans", "cords"}
	buf := make([]client.Badge, 0, 8)
	var batch [][]client.Badge
	for _, hidden := range [][]string{nil, {"jeans"}} {
		shop.Hide(hidden...)
		allocations := testing.AllocsPerRun(1000, func() {
			s, _ := shop.Client.Snapshot()
			for _, product := range products {
				buf, _ = s.AppendBadges(buf[:0], product)
				_, _, _ = s.BadgeIn("x", product)
			}
			batch, _ = s.BatchBadges(batch, products)
		})
		if allocations != 0 || len(buf) != 3 || len(batch[0]) != 3 {
			t.Errorf("hiding %v: %v allocations for %v and %v", hidden, allocations, buf, batch)
		}
	}
}

func TestBestBadge(t *testing.T) {
	in := func(name string, rank, of int) client.Badge {
		return client.Badge{Category: name, Name: name, Rank: rank, Of: of}
	}
	for want, badges := range map[string][]client.Badge{
		"#1 Best Seller in Helmets": {in("overall", 1041, 40e6), in("Helmets", 1, 90), in("Sports", 12, 8000)},
		"#1 Best Seller in Sports":  {in("Helmets", 1, 90), in("Sports", 1, 8000)},
		"#1 Best Seller":            {in("overall", 1, 100), in("Sports", 1, 100)},
		"#12 in Sports":             {in("overall", 1041, 40e6), in("Unicycles", 1, 1), in("Sports", 12, 8000)},
		"#3 in Helmets":             {in("overall", 99, 100), in("Helmets", 3, 3)},
	} {
		if b, ok := client.BestBadge(badges); !ok || client.Headline(b) != want {
			t.Errorf("got %q, want %q", client.Headline(b), want)
		}
	}
	if _, ok := client.BestBadge(nil); ok {
		t.Error("a best badge of none")
	}
}

func TestPageEdges(t *testing.T) {
	s := snapshot(t, clienttest.New(t, clothes...))
	for _, c := range []struct {
		category          string
		page, size, total int
		want              string
	}{
		{"x1", 1, math.MaxInt, 2, "1:chinos 2:cords"},
		{"x2", 1, 50, 0, ""},
		{client.Overall, 2, 3, 4, "4:cords"},
		{client.Overall, 3, 2, 4, ""},
		{client.Overall, math.MaxInt, math.MaxInt, 4, ""},
		{client.Overall, 1<<62 + 1, 4, 4, ""},
	} {
		if page, err := s.Page(c.category, c.page, c.size); err != nil || page.Total != c.total || brief(page.Rows) != c.want {
			t.Errorf("%+v: %+v, %v", c, page, err)
		}
	}
	if rows, err := s.Around("x", "cords", math.MaxInt); err != nil || brief(rows) != "1:chinos 2:cords" {
		t.Errorf("all around: %s, %v", brief(rows), err)
	}
	for i, err := range []error{errorOf(s.Page("x", 0, 1)), errorOf(s.Page("x", 1, 0)), errorOf(s.Around("x", "cords", -1))} {
		if err == nil {
			t.Errorf("bad request %d was answered", i)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestEveryCallNamesAnUnknownCategory(t *testing.T) {
	s := snapshot(t, clienttest.New(t, clothes...))
	_, _, inCategory := s.BadgeIn("X", "cords")
	var iterated error
	for _, iterated = range s.Rows("X") {
	}
	for i, err := range []error{
		inCategory, iterated, errorOf(s.Page("X", 1, 1)), errorOf(s.Around("X", "cords", 1)),
		errorOf(s.Movers("X")), errorOf(s.Category("X")), errorOf(s.Breadcrumbs("X")),
	} {
		if !errors.Is(err, client.ErrUnknownCategory) || !strings.Contains(err.Error(), `"X"`) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestTheTree(t *testing.T) {
	s := snapshot(t, clienttest.New(t, clothes...))
	crumbs, err := s.Breadcrumbs("w2")
	must(t, err)
	for want, categories := range map[string]iter.Seq[client.Category]{
		"overall x x1 x2 w w2 w1": s.Categories(),
		"overall x w":             s.Children(""),
		"w2 w1":                   s.Children("w"),
		"":                        s.Children("w1"),
		"w w2":                    slices.Values(crumbs),
	} {
		var ids []string
		for c := range categories {
			ids = append(ids, c.ID)
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for c := range s.Categories() {
		if c.Parent != "" {
			break // an iterator that went on would panic
		}
	}
}

func TestAVersionsTreeIsSortedOnceAndGoesWithIt(t *testing.T) {
	lists := make([]clienttest.List, 200)
	for i, id := range numbered(len(lists), 0) {
		lists[i] = clienttest.List{Category: id + " > leaf", Products: []string{"a"}}
	}
	shop := clienttest.NewShop(t)
	older := shop.Publish(lists...)
	shop.Publish(lists...)
	allocations := testing.AllocsPerRun(10, func() {
		s, err := shop.Client.SnapshotAt(older)
		if must(t, err); len(slices.Collect(s.Children("p1"))) != 1 {
			t.Error("p1 has lost its child")
		}
	})
	if allocations > 20 {
		t.Errorf("a request for an older version's tree makes %v allocations", allocations)
	}
	must(t, shop.Client.Close())
	eventually(t, "the trees are gone", func() bool { runtime.GC(); return client.Trees() == 0 })
}
