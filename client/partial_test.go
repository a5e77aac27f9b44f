package client_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/salesrank/salesrank/client"
)

// The fixture is the first file of format 2, with Toys at #40, #41 and #783.
func TestPartialListsShowTheirOwnRanks(t *testing.T) {
	c, err := client.Open("../rankfile/testdata/partial-2.rank")
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	snapshot, _ := c.Snapshot()
	filtered, _ := snapshot.Filter(c.NewFilter(slices.Values([]string{"ball", "kite"})))
	badge, _, _ := snapshot.BadgeIn("Toys", "kite")
	rows, err := filtered.Around("Toys", "kite", 1)
	if got := fmt.Sprint(badge, badge.Of, badge.Previous, len(rows), err); got != "#783 in Toys 783 700 2 <nil>" || rows[0].Rank != 40 {
		t.Errorf("got %s and %+v", got, rows)
	}
}
