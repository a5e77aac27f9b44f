package demo

import (
	"log/slog"
	"testing"
	"time"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/internal/fleettest"
	"github.com/salesrank/salesrank/internal/workload"
)

func TestTheHelmetClimbsEveryHourAndVersionsComeAsPatches(t *testing.T) {
	shop, err := Open(t.TempDir(), workload.Evening, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer shop.Close()
	const hours = 5
	last := 0
	for hour := range hours {
		snapshot, err := shop.PassHour(t.Context(), 0)
		if err != nil {
			t.Fatal(err)
		}
		badges, err := snapshot.Badges(Helmet)
		if err != nil || len(badges) != 4 {
			t.Fatalf("hour %d: %v, %v", hour, badges, err)
		}
		if overall := badges[0]; overall.Previous != last || hour > 0 && overall.Rank >= last {
			t.Errorf("hour %d: %#v after #%d", hour, overall, last)
		}
		last = badges[0].Rank
		if movers, err := snapshot.Movers(client.Overall); err != nil || hour > 0 && len(movers.Entries) == 0 {
			t.Errorf("hour %d has no new entry: %v", hour, err)
		}
	}
	fleettest.Eventually(t, "the last hour has live ranks", func() bool {
		live, _ := shop.Client.Live()
		return live.LiveAsOf().After(workload.Evening.Add(hours * time.Hour))
	})
	if status := shop.Follower.Status(); status.FullInstalls != 1 || status.PatchInstalls != hours-1 {
		t.Errorf("%+v", status)
	}
	if versions := shop.Client.Versions(); len(versions) != hours {
		t.Errorf("retained: %v", versions)
	}
}
