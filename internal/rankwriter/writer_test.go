package rankwriter_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/model"
	"github.com/salesrank/salesrank/rankfile"
)

func encode(name string, hour int, products []string, previous *rankfile.File) (*rankfile.File, error) {
	r := model.Ranking{
		Header: rankfile.Header{Name: name, AsOf: time.Date(2026, 12, 25, hour, 0, 0, 0, time.UTC)},
		Lists:  map[string]model.List{rankfile.Overall: {Products: products}},
	}
	data, err := r.Encode(previous)
	if err != nil {
		return nil, err
	}
	return rankfile.Open(data)
}

func TestAClimbNearTheTopBeatsLeapsInTheTail(t *testing.T) {
	products := make([]string, 30_000)
	for i := range products {
		products[i] = fmt.Sprint("p", i)
	}
	previous, err := encode("", 20, products, nil)
	if err != nil {
		t.Fatal(err)
	}
	move := func(from, to int) {
		id := products[from-1]
		products = slices.Insert(slices.Delete(products, from-1, from), to-1, id)
	}
	for range 500 {
		move(30_000, 1_000)
	}
	move(150, 80)
	products = slices.Insert(products, 20_000, "late")
	products = slices.Insert(products, 9_000, "early")

	f, err := encode("", 21, products, previous)
	if err != nil {
		t.Fatal(err)
	}
	movers, err := f.Movers(0)
	if err != nil {
		t.Fatal(err)
	}
	if len(movers.Climbers) != 100 || !slices.Equal(movers.Climbers[:3], []int{80, 1000, 1001}) || movers.Climbers[99] != 1098 {
		t.Errorf("climbers %v", movers.Climbers)
	}
	if !slices.Equal(movers.Entries, []int{9_001, 20_002}) {
		t.Errorf("entries %v", movers.Entries)
	}
	if first, _ := previous.Movers(0); len(first.Entries) > 0 {
		t.Errorf("a first version has the entries %v", first.Entries)
	}
}

func TestPreviousMustBeEarlierAndOfTheSameRanking(t *testing.T) {
	previous, err := encode("uk", 20, []string{"cap"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := encode("de", 21, []string{"cap"}, previous); err == nil || !strings.Contains(err.Error(), `"uk", not "de"`) {
		t.Errorf("another ranking: %v", err)
	}
	if _, err := encode("uk", 19, []string{"cap"}, previous); err == nil || !strings.Contains(err.Error(), "is later than") {
		t.Errorf("an earlier hour: %v", err)
	}
}

func TestAFaultInAnyBatchIsReported(t *testing.T) {
	previous, err := encode("", 20, []string{"cap"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	products := make([]string, 10_000)
	for i := range products {
		products[i] = fmt.Sprint("p", i)
	}
	for b := range byte(6) { // its hash decides the batch
		products[0] = string([]byte{0xf8 + b})
		if _, err := encode("", 21, products, previous); err == nil || !strings.Contains(err.Error(), "is not UTF-8") {
			t.Errorf("id %q: %v", products[0], err)
		}
	}
}
