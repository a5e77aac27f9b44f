package follower

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/fleettest"
	"github.com/salesrank/salesrank/internal/manifest"
)

// watchBudget measures the directory before each change that f makes to it,
// which is also after the change before.
func (r *rig) watchBudget(f *Follower) {
	f.dir.Fault = func(op, name string) error {
		var used int64
		for _, name := range fleettest.Files(r, r.dir) {
			if info, err := os.Stat(filepath.Join(r.dir, name)); err == nil {
				used += info.Size()
			}
		}
		if used > f.opts.DiskBudget {
			r.Errorf("before %s %s, %d bytes are in use of %d: %v", op, name, used, f.opts.DiskBudget, fleettest.Files(r, r.dir))
		}
		return nil
	}
}

func TestUseNeverPassesTheBudget(t *testing.T) {
	hours := shop.Hours(t, 10)
	large := fleettest.Shop{Products: 1400}.Hour(t, 10)
	for _, noPatches := range []bool{false, true} {
		r := newRig(t)
		f := r.follower(Options{DiskBudget: hours[9].Size * 5 / 2, Retain: new(5), NoPatches: noPatches})
		r.watchBudget(f)
		c := r.client()
		for _, h := range hours {
			r.publish(h)
			must(t, f.Sync(t.Context()))
			if must(t, c.Refresh()); c.Status().Version != h.Version {
				t.Fatalf("got %+v", c.Status())
			}
		}
		before := f.Status().DownloadedBytes
		r.publish(large)
		wantError(t, f.Sync(t.Context()), "disk budget", strconv.FormatInt(large.Size, 10), "needs")
		if f.Status().DownloadedBytes != before {
			t.Fatal("it began to download a version that cannot fit")
		}
		r.wantServed(hours[9])
		r.wantFiles(f, hours[8:]...)
	}
}

func TestEveryBudgetNearTwoFilesIsKeptToTheByte(t *testing.T) {
	hours := shop.Hours(t, 2)
	refused, installed := 0, 0
	for spare := int64(0); spare < 4000; spare += 250 {
		r, f := behind(t, hours, Options{DiskBudget: hours[0].Size + hours[1].Size + spare})
		r.watchBudget(f)
		if err := f.Sync(t.Context()); err == nil {
			installed++
		} else if refused++; installed > 0 {
			t.Fatalf("with %d bytes to spare, though less was enough: %v", spare, err)
		}
	}
	if refused == 0 || installed == 0 {
		t.Fatalf("%d refused, %d installed", refused, installed)
	}
}

func TestAFileThatIsStillMappedCountsAgainstTheBudget(t *testing.T) {
	hours := shop.Hours(t, 3)
	opts := Options{DiskBudget: hours[2].Size * 5 / 2, Timeout: 50 * time.Millisecond}
	r, f := behind(t, hours, opts)
	r.watchBudget(f)
	reader := r.client()
	held, err := reader.Snapshot()
	must(t, errors.Join(err, reader.Close()))
	eventually(t, "the second hour is there", func() bool { return f.Sync(t.Context()) == nil })
	r.publish(hours[2])
	for range 2 { // a restart does not forget it
		eventually(t, "it waits for the reader", func() bool {
			err := f.Sync(t.Context())
			wantError(t, err)
			return strings.Contains(err.Error(), "readers still map")
		})
		f = r.follower(opts)
		r.watchBudget(f)
	}
	runtime.KeepAlive(held)
	eventually(t, "the third hour is there", func() bool { return f.Sync(t.Context()) == nil })
	r.wantFiles(f, hours[1:]...)
}

func TestAFollowerThatHasNeverFinishedADownloadKeepsOnlyTheLast(t *testing.T) {
	r := newRig(t)
	f := r.follower(Options{})
	r.on(".rank", fleettest.Dropped)
	for _, h := range shop.Hours(t, 3) {
		r.publish(h)
		wantError(t, f.Sync(t.Context()), "unexpected EOF")
		if got := f.Status().DiskBytes; got != h.Size/2 {
			t.Fatalf("%d bytes are in use: %v", got, fleettest.Files(t, r.dir))
		}
	}
}

func TestFilesOfADamagedLocalManifestDoNotFillTheBudget(t *testing.T) {
	hours := shop.Hours(t, 3)
	r, f := behind(t, hours, Options{DiskBudget: hours[2].Size * 5 / 2})
	must(t, f.Sync(t.Context()))
	fleettest.Overwrite(t, filepath.Join(r.dir, manifest.FileName), fleettest.FlipByte)
	r.publish(hours[2])
	r.sync(f, hours[2])
}
