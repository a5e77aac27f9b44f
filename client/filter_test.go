package client_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
)

func TestHiddenProductsLeaveListsAndBadges(t *testing.T) {
	shop := clienttest.NewShop(t)
	shop.Publish(overall(numbered(12, 0)...))
	before := snapshot(t, shop.Client)
	shop.Hide("p1", "p3", "never sold")
	s := snapshot(t, shop.Client)

	page, err := s.Page(client.Overall, 1, 10)
	if want := "2:p2 4:p4 5:p5 6:p6 7:p7 8:p8 9:p9 10:p10 11:p11 12:p12"; err != nil || page.Total != 10 || brief(page.Rows) != want {
		t.Fatalf("%d in all: %s, %v", page.Total, brief(page.Rows), err)
	}
	for _, row := range page.Rows {
		if b, _ := s.Badges(row.Product); len(b) != 1 || b[0].Rank != row.Rank || b[0].Of != 12 {
			t.Errorf("%s has %#v", row.Product, b)
		}
	}
	batch, _ := s.BatchBadges(nil, []string{"p1", "p2", "p3"})
	alone, _ := s.Badges("p3")
	if got := fmt.Sprint(batch, alone); got != "[[] [#2 overall] []] []" {
		t.Errorf("badges: %s", got)
	}

	if b, _ := before.Badges("p1"); len(b) != 1 || before.Tag() == s.Tag() || before.Version() != s.Version() {
		t.Errorf("the earlier snapshot has %v and tag %s; the later has %s", b, before.Tag(), s.Tag())
	}
	if other := snapshot(t, open(t, shop.Dir)); other.Tag() != s.Tag() {
		t.Errorf("two clients have tags %s and %s", other.Tag(), s.Tag())
	}
	if shop.Hide("p1", "p4"); snapshot(t, shop.Client).Tag() == s.Tag() {
		t.Error("another set has the same tag")
	}
	if shop.Hide(); snapshot(t, shop.Client).Tag() != before.Tag() {
		t.Error("hiding nothing changes the tag")
	}
}

func TestHidingAndFiltersReachMoversAndOlderVersions(t *testing.T) {
	shop := clienttest.NewShop(t)
	first := shop.Publish(overall("a", "b", "c", "d"))
	shop.Publish(overall("d", "c", "x", "y", "a", "b"))
	wantMovers := func(f *client.Filter, want string) {
		t.Helper()
		s, err := snapshot(t, shop.Client).Filter(f)
		must(t, err)
		movers, err := s.Movers(client.Overall)
		if got := brief(movers.Climbers) + "; " + brief(movers.Entries); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	wantMovers(nil, "1:d 2:c; 3:x 4:y")
	shop.Hide("d", "y")
	wantMovers(nil, "2:c; 3:x")
	f := shop.Client.NewFilter(slices.Values([]string{"d", "x"}))
	wantMovers(f, "; 3:x")
	shop.Hide("x")
	wantMovers(f, "1:d; ")
	shop.Hide("d")

	older, err := shop.Client.SnapshotAt(first)
	must(t, err)
	page, _ := older.Page(client.Overall, 1, 10)
	if b, _ := older.Badges("d"); b != nil || brief(page.Rows) != "1:a 2:b 3:c" {
		t.Errorf("an older version shows %v and %s", b, brief(page.Rows))
	}
}

func TestFilterTags(t *testing.T) {
	c := clienttest.New(t, overall("a", "b"))
	filtered := func(ids ...string) *client.Snapshot {
		s, err := snapshot(t, c).Filter(c.NewFilter(slices.Values(ids)))
		must(t, err)
		return s
	}
	if filtered("a", "b").Tag() != filtered("b", "a").Tag() {
		t.Error("the order of ids changes the tag")
	}
	tags := map[string]bool{snapshot(t, c).Tag(): true}
	for _, ids := range [][]string{{}, {"a"}, {"ab"}, {"a", "b"}} {
		tags[filtered(ids...).Tag()] = true
	}
	if len(tags) != 5 {
		t.Errorf("five sets have the tags %v", tags)
	}
	if page, err := filtered(strings.Repeat("x", 1<<16+1), "", "b").Page(client.Overall, 1, 5); err != nil || brief(page.Rows) != "2:b" {
		t.Errorf("with ids that cannot be: %s, %v", brief(page.Rows), err)
	}
	if both, err := filtered("a").Filter(c.NewFilter(slices.Values([]string{"b"}))); err != nil || both.Tag() == filtered("a").Tag() || both.Tag() == filtered("b").Tag() {
		t.Errorf("two filters have the tag of one, or fail: %v", err)
	}
}

// forBothSetSizes runs a test on the code for small sets, and on that for large.
func forBothSetSizes(t *testing.T, test func(*testing.T)) {
	t.Run("few", test)
	t.Run("many", func(t *testing.T) {
		client.SetFewProducts(t, 0)
		test(t)
	})
}

func TestAFilterIsReadyForEachNewVersion(t *testing.T) {
	forBothSetSizes(t, func(t *testing.T) {
		shop := clienttest.NewShop(t)
		f := shop.Client.NewFilter(slices.Values([]string{"p2", "p9"})) // before any version
		for hour, want := range []string{"2:p2", "1:p2 8:p9", "7:p9 15:p2"} {
			shop.Publish(clienttest.List{Category: "hats", Products: numbered(5*hour+5, hour)})
			s := snapshot(t, shop.Client)
			if hour > 0 && !f.Prepared(s, "hats") {
				t.Errorf("hour %d came unprepared", hour)
			}
			s, err := s.Filter(f)
			must(t, err)
			if page, err := s.Page("hats", 1, 10); err != nil || brief(page.Rows) != want {
				t.Errorf("hour %d: %s, %v", hour, brief(page.Rows), err)
			}
		}
	})
}

// The largest shop spans two of roaring's containers.
func TestListsAgreeWithAPlainModel(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	sample := func(ids []string, share float64) []string {
		return slices.DeleteFunc(slices.Clone(ids), func(string) bool { return r.Float64() >= share })
	}
	for _, n := range []int{1, 70, 700, 80_000} {
		ids := numbered(n, 0)
		shuffled := sample(ids, 0.3)
		r.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		top := ids[:n-n/10]
		lists := []clienttest.List{overall(top...), {Category: "same", Products: sample(top, 0.6)}, {Category: "other", Products: shuffled}}
		shop := clienttest.NewShop(t)
		shop.Publish(lists...)
		forBothSetSizes(t, func(t *testing.T) {
			for _, sets := range [][2][]string{
				{nil, nil}, {sample(ids, 0.01), nil}, {ids[:n/2], nil}, {nil, sample(ids, 0.02)},
				{sample(ids, 0.2), sample(ids, 0.5)}, {ids[n/3:], ids},
			} {
				hidden, kept := sets[0], sets[1]
				shop.Hide(hidden...)
				s, shown := snapshot(t, shop.Client), make(map[string]bool)
				if kept != nil {
					var err error
					s, err = s.Filter(shop.Client.NewFilter(slices.Values(kept)))
					must(t, err)
				} else {
					kept = ids
				}
				for _, id := range kept {
					shown[id] = true
				}
				for _, id := range hidden {
					shown[id] = false
				}
				for _, list := range lists {
					compareList(t, r, s, list, shown)
				}
			}
		})
	}
}

func compareList(t *testing.T, r *rand.Rand, s *client.Snapshot, list clienttest.List, shown map[string]bool) {
	t.Helper()
	var want, all []client.Row
	for i, id := range list.Products {
		if shown[id] {
			want = append(want, client.Row{Rank: i + 1, Product: id})
		}
	}
	for row, err := range s.Rows(list.Category) {
		must(t, err)
		all = append(all, row)
	}
	if !slices.Equal(all, want) {
		t.Fatalf("%s: iterated %d rows that differ from the model's %d", list.Category, len(all), len(want))
	}
	part := func(from, to int) []client.Row { return want[min(max(from, 0), len(want)):min(to, len(want))] }
	for range 30 {
		size := 1 + r.IntN(20)
		number := 1 + r.IntN(len(want)/size+2)
		page, err := s.Page(list.Category, number, size)
		if err != nil || page.Total != len(want) || !slices.Equal(page.Rows, part((number-1)*size, number*size)) {
			t.Fatalf("%s, page %d of size %d: %s of %d, %v", list.Category, number, size, brief(page.Rows), page.Total, err)
		}
		if len(list.Products) == 0 {
			continue
		}
		product := list.Products[r.IntN(len(list.Products))]
		var around []client.Row
		if at := slices.IndexFunc(want, func(row client.Row) bool { return row.Product == product }); at >= 0 {
			around = part(at-2, at+3)
		}
		if rows, err := s.Around(list.Category, product, 2); err != nil || !slices.Equal(rows, around) {
			t.Fatalf("%s, around %s: %s, %v; want %s", list.Category, product, brief(rows), err, brief(around))
		}
	}
}
