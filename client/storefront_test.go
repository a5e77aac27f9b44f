package client_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
)

// familyShop ranks p1 to p10, of which the even ones are hats. Each has a small and a large size.
func familyShop(t *testing.T) *clienttest.Shop {
	shop := clienttest.NewShop(t)
	shop.Parents = map[string]string{"unsold-s": "unsold"}
	all, hats := clienttest.List{Category: client.Overall}, clienttest.List{Category: "hats"}
	for i := 1; i <= 10; i++ {
		id := fmt.Sprint("p", i)
		shop.Parents[id+"-s"], shop.Parents[id+"-l"] = id, id
		if all.Products = append(all.Products, id); i%2 == 0 {
			hats.Products = append(hats.Products, id)
		}
	}
	day := func(n int) time.Time { return time.Now().AddDate(0, 0, n) }
	shop.Released = map[string]time.Time{"p1": day(-31), "p2": day(-29), "p3": day(0), "p4": day(2), "p6": day(-3)}
	shop.Publish(all, hats)
	return shop
}

func current(t *testing.T, shop *clienttest.Shop) *client.Snapshot {
	s, err := shop.Client.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// expect compares a call's results, as printed, with what they should be.
func expect(t *testing.T, want string) func(...any) {
	return func(results ...any) {
		t.Helper()
		if got := fmt.Sprintln(results...); got != want+"\n" {
			t.Errorf("got %swant %s", got, want)
		}
	}
}

func listed(s *client.Snapshot, err error) (ids []string) {
	if err != nil {
		return []string{err.Error()}
	}
	for row := range s.Rows(client.Overall) {
		ids = append(ids, row.Product)
	}
	return ids
}

func TestAVariantStandsForItsParent(t *testing.T) {
	shop := familyShop(t)
	s := current(t, shop)
	expect(t, "[#4 overall #2 in hats] <nil>")(s.Badges("p4-l"))
	expect(t, "[[#1 overall] [] [#3 overall]] <nil>")(s.BatchBadges(nil, []string{"p1-s", "unsold-s", "p3"}))
	expect(t, "p4 <nil>")(s.Parent("p4-l"))
	expect(t, " <nil>")(s.Parent("p4"))

	stock := shop.Client.NewFilter(slices.Values([]string{"p2-s", "p2-l", "p5-s", "p6", "typo", "unsold-s"}))
	expect(t, "[p2 p5 p6]")(listed(s.Filter(stock)))
	expect(t, "2 <nil>")(s.Unmatched(stock))

	shop.Hide("p2-s", "p6", "typo")
	s = current(t, shop)
	expect(t, "[p5]")(listed(s.Filter(stock)))
	expect(t, "[[] [] [] [#5 overall]] <nil>")(s.BatchBadges(nil, []string{"p2", "p2-l", "p6-s", "p5-s"}))
	for _, id := range []string{"p2", "p2-s", "p2-l", "p6-s"} {
		expect(t, "[] <nil>")(s.Badges(id))
		expect(t, "true")(s.Hides(id))
	}
	expect(t, "1")(shop.Client.Status().HiddenUnmatched)
	buf := make([]client.Badge, 0, 10)
	expect(t, "0")(testing.AllocsPerRun(100, func() { buf, _ = s.AppendBadges(buf[:0], "p4-l") }))
}

func TestFiltersIntersect(t *testing.T) {
	shop := familyShop(t)
	expect(t, "[p2 p3 p6]")(listed(current(t, shop).NewReleases()))
	shop.Hide("p6")
	s, err := current(t, shop).Filter(shop.Client.NewFilter(slices.Values([]string{"p1", "p3", "p6", "p7"})))
	expect(t, "[p1 p3 p7]")(listed(s, err))
	expect(t, "[p3]")(listed(s.NewReleases()))
	expect(t, "[p7]")(listed(s.Filter(shop.Client.NewFilter(slices.Values([]string{"p7", "p8"})))))
}

func TestPagesOfProductsAndRanks(t *testing.T) {
	shop := familyShop(t)
	shop.Hide("p1", "p4")
	s := current(t, shop) // p2 p3 p5, p6 p7 p8, p9 p10
	for id, page := range map[string]int{"p2": 1, "p5-s": 1, "p6": 2, "p10": 3, "p4": 0, "typo": 0} {
		expect(t, fmt.Sprint(page, " <nil>"))(s.PageOf(client.Overall, id, 3))
	}
	for rank, page := range map[int]int{1: 1, 4: 1, 5: 1, 6: 2, 9: 3, 1000: 3} {
		expect(t, fmt.Sprint(page, " <nil>"))(s.PageAt(client.Overall, rank, 3))
	}
}

func TestABestSellerMarkMustBeEarned(t *testing.T) {
	s := current(t, familyShop(t))
	for rule, want := range map[client.BestSellerRule]bool{{}: true, {MinListSize: 5}: true, {MinListSize: 6}: false, {MinUnits: 1}: false} {
		if badge, earned, err := s.BestSeller("p2-s", rule); earned != want || err != nil || earned && badge.Category != "hats" {
			t.Errorf("%+v gives %v, %v, %v", rule, badge, earned, err)
		}
	}
}

func TestHidingInMemoryAddsToTheDirectorysSet(t *testing.T) {
	shop := familyShop(t)
	shop.Hide("p1", "p2", "p3")
	expect(t, "<nil>")(shop.Client.Hide([]string{"p4", "p5-s"}))
	expect(t, "[p6 p7 p8 p9 p10]")(listed(shop.Client.Snapshot()))
	expect(t, "<nil>")(shop.Client.Hide(nil))
	expect(t, "[p4 p5 p6 p7 p8 p9 p10]")(listed(shop.Client.Snapshot()))
}
