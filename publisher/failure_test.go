package publisher

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/salesrank/salesrank/internal/fleettest"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/store"
)

// wantRecovery checks a store in which the publish of hours[1] met a failure.
func wantRecovery(t *testing.T, p *Publisher, hours []fleettest.Hour, err error) {
	t.Helper()
	if err == nil {
		wantCurrent(t, p, hours[1])
	} else {
		wantCurrent(t, p, hours[0])
	}
	wantWhole(t, p)
	publish(t, p, hours[2])
	wantCurrent(t, p, hours[2])
	wantTidy(t, p)
}

func TestEachDiskOperationFailedInTurn(t *testing.T) {
	hours := shop.Hours(t, 3)
	for _, crash := range []bool{false, true} {
		failed := map[string]int{}
		for at := 0; ; at++ {
			p := newPublisher(t, t.TempDir())
			p.config.Keep = 1
			publish(t, p, hours[0])
			dir, fault := p.store.(*store.Dir), fleettest.DiskFault{At: at, Crash: crash}
			dir.Fault = fault.Fault
			_, err := p.Publish(t.Context(), hours[1].Path, gated)
			if dir.Fault = nil; fault.Struck == "" {
				break
			}
			t.Logf("crash %t at %s: %v", crash, fault.Struck, err)
			failed[strings.Fields(fault.Struck)[0]]++
			wantRecovery(t, p, hours, err)
		}
		if failed["write"] < 2 || failed["sync"] < 4 || failed["rename"] < 2 || failed["remove"] == 0 {
			t.Fatalf("only these were failed: %v", failed)
		}
	}
}

func TestEachS3RequestFailedInTurn(t *testing.T) {
	server, hours := fleettest.StartS3(t), shop.Hours(t, 3)
	for i, mishap := range []fleettest.Mishap{fleettest.Refused, fleettest.Dropped, fleettest.Flipped, fleettest.AnswerLost} {
		for at := 0; ; at++ {
			p := newPublisher(t, server.Location(fmt.Sprint(i, "-", at)))
			p.config.Keep = 1
			publish(t, p, hours[0])
			struck := server.Strike(at, mishap)
			_, err := p.Publish(t.Context(), hours[1].Path, gated)
			if !struck() {
				if at < 6 {
					t.Fatalf("a publish made only %d requests", at)
				}
				break
			}
			t.Logf("request %d %s: %v", at, mishap, err)
			wantRecovery(t, p, hours, err)
		}
	}
}

func TestFailedPublishesLeaveNothingBehind(t *testing.T) {
	dir, hours, temp := t.TempDir(), shop.Hours(t, 22), t.TempDir()
	t.Setenv("TMPDIR", temp)
	good := newPublisher(t, dir)
	publish(t, good, hours[0])
	sequence := stored(t, good).Sequence
	must(t, good.Close())
	for i, h := range hours[1:21] {
		p := newPublisher(t, dir)
		p.store.(*store.Dir).Fault = func(op, name string) error {
			if op == "rename" && (i%2 == 0 || name == manifest.FileName) {
				return errors.New("full")
			}
			return nil
		}
		p.store = struct{ store.Store }{p.store} // so that it downloads to scratch
		_, err := p.Publish(t.Context(), h.Path, gated)
		wantError(t, err, "full")
		must(t, p.Close())
	}
	if left := fleettest.Files(t, temp); len(left) > 0 || stored(t, good).Sequence != sequence {
		t.Fatalf("scratch holds %v, and the manifest is %+v", left, stored(t, good))
	}
	publish(t, good, hours[21])
	wantTidy(t, good)
}

func TestAKilledPublishersScratchIsRemovedByTheNext(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var living, killed, next Publisher
	paths := map[*Publisher]string{}
	for _, p := range []*Publisher{&living, &killed, &next} {
		if p == &next {
			must(t, killed.scratch.dir.File.Close())
		}
		path, err := p.scratch.path("hour.rank")
		must(t, err)
		defer p.Close()
		paths[p] = filepath.Dir(path)
	}
	for p, dir := range paths {
		if _, err := os.Stat(dir); (err != nil) != (p == &killed) {
			t.Errorf("killed %t: %v", p == &killed, err)
		}
	}
}
