package follower

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/fleettest"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/loader"
)

// behind returns a rig whose follower holds hours[0], and whose store has hours[1].
func behind(t *testing.T, hours []fleettest.Hour, opts Options) (*rig, *Follower) {
	r := newRig(t)
	f := r.follower(opts)
	r.publish(hours[0])
	eventually(t, "the first hour is there", func() bool { return f.Sync(t.Context()) == nil })
	r.publish(hours[1])
	return r, f
}

// wantRecovery checks a directory in which the move to hours[1] met a failure.
func (r *rig) wantRecovery(f *Follower, hours []fleettest.Hour, err error) {
	r.Helper()
	if got := r.served(); got != hours[1].Version && (err == nil || got != hours[0].Version) {
		r.Fatalf("after the error %v, a client finds %q", err, got)
	}
	for _, name := range fleettest.Files(r, r.dir) {
		if manifest.IsDataName(name) {
			must(r, loader.Read(filepath.Join(r.dir, name), nil))
		}
	}
	r.sync(f, hours[1])
	r.wantFiles(f, hours[1])
}

func TestEachDiskOperationFailedInTurn(t *testing.T) {
	hours := shop.Hours(t, 2)
	for _, c := range []struct{ crash, noPatches bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
		opts, failed := Options{Retain: new(0), NoPatches: c.noPatches}, map[string]int{}
		for at := 0; ; at++ {
			r, f := behind(t, hours, opts)
			fault := fleettest.DiskFault{At: at, Crash: c.crash}
			f.dir.Fault = fault.Fault
			err := f.Sync(t.Context())
			if f.dir.Fault = nil; fault.Struck == "" {
				break
			}
			t.Logf("%+v at %s: %v", c, fault.Struck, err)
			failed[strings.Fields(fault.Struck)[0]]++
			if c.crash {
				f = r.follower(opts)
			}
			r.wantRecovery(f, hours, err)
		}
		if failed["write"] < 3 || failed["sync"] < 6 || failed["rename"] < 4 {
			t.Fatalf("only these were failed: %v", failed)
		}
	}
}

func TestEachRequestFailedInTurn(t *testing.T) {
	hours := shop.Hours(t, 2)
	for _, mishap := range []fleettest.Mishap{fleettest.Busy, fleettest.NotFound, fleettest.Dropped, fleettest.Flipped, fleettest.AnswerLost} {
		for _, noPatches := range []bool{false, true} {
			for at := 0; ; at++ {
				r, f := behind(t, hours, Options{Retain: new(0), NoPatches: noPatches})
				struck := r.Strike(at, mishap)
				err := f.Sync(t.Context())
				if !struck() {
					if at < 3 {
						t.Fatalf("a pass made only %d requests", at)
					}
					break
				}
				t.Logf("request %d %s: %v", at, mishap, err)
				r.wantRecovery(f, hours, err)
			}
		}
	}
}

func TestABrokenDownloadIsNeverTrusted(t *testing.T) {
	hours := shop.Hours(t, 2)
	for mishap, says := range map[fleettest.Mishap]string{
		fleettest.Dropped: "unexpected EOF", fleettest.Stalled: "timeout", fleettest.Flipped: "SHA-256",
	} {
		opts := Options{Poll: 5 * time.Millisecond, Timeout: 300 * time.Millisecond, NoPatches: true}
		r, f := behind(t, hours, opts)
		r.on(".rank", mishap)
		eventually(t, "the download fails: "+says, func() bool { return strings.Contains(fmt.Sprint(f.Sync(t.Context())), says) })
		r.wantServed(hours[0])

		r.on("", fleettest.Busy) // and a restart, with the store down
		f = r.follower(opts)
		stop := r.run(f)
		eventually(t, "it has tried", func() bool { return f.Status().Err != nil })
		if r.wantServed(hours[0]); f.Status().Version != hours[0].Version {
			t.Fatalf("got %+v", f.Status())
		}
		r.Set(nil)
		eventually(t, "the new version arrives", func() bool { return f.Status().Err == nil })
		stop()
		r.wantServed(hours[1])
		r.wantFiles(f, hours...)
	}
}

func TestADownloadResumesAfterARestart(t *testing.T) {
	hours, opts := shop.Hours(t, 2), Options{NoPatches: true}
	r, f := behind(t, hours, opts)
	r.on(".rank", fleettest.Dropped)
	wantError(t, f.Sync(t.Context()), fmt.Sprintf("at byte %d of %d", hours[1].Size/2, hours[1].Size))
	requests := r.record()
	r.sync(r.follower(opts), hours[1])
	if got := requests(); !slices.Contains(got, fmt.Sprintf("%s.rank bytes=%d-", hours[1].Version, hours[1].Size/2)) {
		t.Fatalf("requested %q", got)
	}
}

func TestAShutdownEndsAStalledDownloadAndIsNoFailure(t *testing.T) {
	hours := shop.Hours(t, 2)
	r, f := behind(t, hours, Options{NoPatches: true, Timeout: time.Hour})
	before := f.Status().DownloadedBytes
	r.on(".rank", fleettest.Stalled)
	stop := r.run(f)
	eventually(t, "the download has begun", func() bool { return f.Status().DownloadedBytes > before })
	stop()
	if s := f.Status(); s.Err != nil || s.Failures > 0 {
		t.Fatalf("got %+v", s)
	}
}

func TestAFailedInstallIsRetriedWithNoNewPublish(t *testing.T) {
	hours := shop.Hours(t, 2)
	r, f := behind(t, hours, Options{Poll: 5 * time.Millisecond})
	var cured atomic.Bool
	f.dir.Fault = func(op, name string) error {
		if op == "rename" && name == manifest.RankName(hours[1].Version) && !cured.Load() {
			return errors.New("read-only file system")
		}
		return nil
	}
	r.run(f)
	eventually(t, "it has failed twice", func() bool { return f.Status().Failures >= 2 })
	wantError(t, f.Status().Err, hours[1].Version, "read-only file system")
	r.wantServed(hours[0])
	cured.Store(true)
	eventually(t, "the error clears", func() bool { return f.Status().Err == nil })
	r.wantServed(hours[1])
}

func TestAVersionThatKeepsArrivingDamagedIsFetchedLessAndLess(t *testing.T) {
	hours := shop.Hours(t, 2)
	r, f := behind(t, hours, Options{Poll: time.Hour, NoPatches: true})
	downloads := 0
	r.Set(func(req *http.Request) fleettest.Mishap {
		if req.URL.Path != "/"+manifest.RankName(hours[1].Version) {
			return fleettest.None
		}
		downloads++
		return fleettest.Flipped
	})
	for range 5 {
		wantError(t, f.sync(t.Context(), true), "SHA-256")
	}
	if r.Set(nil); downloads != 2 {
		t.Fatalf("%d downloads", downloads)
	}
	r.rollback()
	must(t, f.sync(t.Context(), true))
}

func TestADamagedLocalFileIsFetchedAgain(t *testing.T) {
	hour := shop.Hour(t, 0)
	another, err := os.ReadFile(shop.Hour(t, 1).Path)
	must(t, err)
	overwrite := func(change func([]byte) []byte) func(string) {
		return func(path string) {
			fleettest.Overwrite(t, path, change)
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second))) // as on a later tick of the clock
		}
	}
	for name, damage := range map[string]func(path string){
		"flipped":  overwrite(fleettest.FlipByte),
		"emptied":  overwrite(func([]byte) []byte { return nil }),
		"replaced": overwrite(func([]byte) []byte { return another }),
		"removed":  func(path string) { must(t, os.Remove(path)) },
		"manifest": func(path string) { overwrite(fleettest.FlipByte)(filepath.Join(filepath.Dir(path), manifest.FileName)) },
		"all":      func(path string) { must(t, os.RemoveAll(filepath.Dir(path))) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			f := r.follower(Options{})
			r.publish(hour)
			r.sync(f, hour)
			c := r.client()
			damage(filepath.Join(r.dir, manifest.RankName(hour.Version)))
			r.sync(f, hour)
			_ = c.Refresh() // reports the damage
			if badges, err := c.Badges(shop.ID(399)); err != nil || badges[0].Rank != 1 {
				t.Fatalf("got %v, %v", badges, err)
			}
			r.wantFiles(f, hour)
		})
	}
}

func TestTheRateLimitHolds(t *testing.T) {
	r, hour := newRig(t), shop.Hour(t, 0)
	r.publish(hour)
	start := time.Now()
	r.sync(r.follower(Options{RateLimit: 4 * hour.Size}), hour)
	if took := time.Since(start); took < 140*time.Millisecond { // a quarter of a second, less the first burst
		t.Fatalf("the download took only %s", took)
	}
}
