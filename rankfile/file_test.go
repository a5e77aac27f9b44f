package rankfile_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/salesrank/salesrank/internal/model"
	"github.com/salesrank/salesrank/rankfile"
)

func TestAnswersEqualAPlainMap(t *testing.T) {
	for seed := range uint64(120) {
		shop := model.NewShop(seed, []int{0, 1, 2, 30, 130, 700}[seed%6])
		var old *model.Ranking
		var previous *rankfile.File
		for hour, ranking := range []func() *model.Ranking{shop.Ranking, shop.Ranking, shop.Foreign} {
			r := ranking()
			if old != nil {
				r.Follow(old)
			}
			_, f := build(t, r, previous)
			if err := r.Compare(f); err != nil {
				t.Fatalf("seed %d, hour %d: %v", seed, hour, err)
			}
			old, previous = r, f
			shop.Pass(5)
		}
	}
}

func TestBatchesAgreeWithSingleLookups(t *testing.T) {
	r := model.NewShop(4, 300).Ranking()
	ids := append(slices.Clone(r.Lists[rankfile.Overall].Products), "unranked")
	for _, withOverall := range []bool{true, false} {
		if !withOverall {
			r.Lists[rankfile.Overall] = model.List{}
		}
		_, f := build(t, r, nil)
		for n := range 20 {
			some := ids[len(ids)-n*n/2:]
			badges, positions := make([][]rankfile.Badge, len(some)), make([]int, len(some))
			must(t, errors.Join(f.BatchBadges(badges, some), f.BatchPositions(positions, some)))
			for i, id := range some {
				want, _ := f.AppendBadges(nil, id)
				position, ranked, _ := f.Position(id)
				if !slices.Equal(badges[i], want) || ranked != (positions[i] >= 0) || ranked && positions[i] != int(position) {
					t.Fatalf("%s: got %v at %d, want %v at %d", id, badges[i], positions[i], want, position)
				}
			}
		}
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	shop := model.NewShop(5, 20)
	_, previous := build(t, shop.Ranking(), nil)
	shop.Pass(2)
	data, _ := build(t, shop.Ranking(), previous)
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{data[:i:i], data[i+1:], changed} {
			f, err := rankfile.Open(damaged)
			if err == nil {
				err = f.Check()
			}
			if !errors.Is(err, rankfile.ErrCorrupt) {
				t.Fatalf("damage at byte %d of %d: %v", i, len(data), err)
			}
		}
	}
}

func TestIntactSeesAnOverwrite(t *testing.T) {
	shop := model.NewShop(5, 20)
	data, f := build(t, shop.Ranking(), nil)
	shop.Pass(2)
	other, _ := build(t, shop.Ranking(), nil)
	if !f.Intact() {
		t.Fatal("not intact to begin with")
	}
	if copy(data, other[:64]); f.Intact() {
		t.Error("intact with another file's first bytes")
	}
}

func TestLookupDoesNotAllocate(t *testing.T) {
	r := model.NewShop(1, 200).Ranking()
	_, f := build(t, r, nil)
	ids := append(r.Lists[rankfile.Overall].Products, "unknown")
	buf := make([]rankfile.Badge, 0, 32)
	allocations := testing.AllocsPerRun(5, func() {
		f.Prefetch(ids...)
		for _, id := range ids {
			_, err := f.AppendBadges(buf, id)
			must(t, err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestOutOfRangeQuestionsAreErrors(t *testing.T) {
	_, f := build(t, &model.Ranking{Header: anHour, Lists: map[string]model.List{"hats": {Products: []string{"cap"}}}}, nil)
	for _, at := range [][2]int{{-1, 1}, {1, 1}, {0, 0}, {0, 2}} {
		if rows, err := f.AppendRows(nil, at[0], []int{at[1]}); err == nil || errors.Is(err, rankfile.ErrCorrupt) {
			t.Errorf("list %d, rank %d: %v, error %v", at[0], at[1], rows, err)
		}
	}
	if positions, err := f.AppendPositions(nil, 0, 5, 10); len(positions) > 0 || err != nil {
		t.Errorf("past the end: %v, error %v", positions, err)
	}
}

func TestBadgeWording(t *testing.T) {
	for rank, want := range map[int]string{1: "#1", 999: "#999", 1041: "#1,041", 40_000_000: "#40,000,000"} {
		if got := (rankfile.Badge{Category: rankfile.Overall, Rank: rank}).String(); got != want+" overall" {
			t.Errorf("got %q", got)
		}
		if got := (rankfile.Badge{Category: "7", Name: "Hats", Rank: rank}).String(); got != want+" in Hats" {
			t.Errorf("got %q", got)
		}
	}
}
