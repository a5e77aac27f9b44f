//go:build unix

package client_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/salesrank/salesrank/client"
)

// checkHour fails unless a badge and a page are those of the snapshot's hour.
func checkHour(s *client.Snapshot, n int) error {
	want := fmt.Sprint("p", hourOf(s)%n+1)
	badges, err := s.Badges(want)
	if err != nil {
		return err
	}
	page, err := s.Page(client.Overall, 1, 1)
	if err != nil {
		return err
	}
	if len(badges) != 1 || badges[0].Rank != 1 || brief(page.Rows) != "1:"+want {
		return fmt.Errorf("hour %d gave %v and %s", hourOf(s), badges, brief(page.Rows))
	}
	return nil
}

// keepReading calls read on many goroutines until the test calls stop.
func keepReading(t *testing.T, readers int, read func() error) (stop func()) {
	var stopped atomic.Bool
	var group sync.WaitGroup
	for range readers {
		group.Go(func() {
			for ; !stopped.Load(); runtime.Gosched() {
				if err := read(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	stop = func() { stopped.Store(true); group.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestAFileChangedUnderReadersIsRefusedUntilAGoodCopyComes(t *testing.T) {
	const n = 5000
	dir := t.TempDir()
	good, other := hourFile(t, 1, n), hourFile(t, 2, n)
	path := install(t, dir, good)
	c := open(t, dir)
	keepReading(t, 2, func() error {
		s, err := c.Snapshot()
		if err == nil {
			err = checkHour(s, n)
		}
		if errors.Is(err, client.ErrCorrupt) {
			return nil
		}
		return err
	})
	servesHour := func(hour int) func() bool {
		return func() bool {
			s, err := c.Snapshot()
			return err == nil && hourOf(s) == hour && checkHour(s, n) == nil
		}
	}

	held := snapshot(t, c)
	must(t, os.Truncate(path, 0))
	if err := checkHour(held, n); !errors.Is(err, client.ErrCorrupt) {
		t.Errorf("after truncation: %v", err)
	}
	eventually(t, "the damage to show", func() bool {
		_, err := c.Snapshot()
		return errors.Is(err, client.ErrCorrupt) && errors.Is(c.Status().Err, client.ErrCorrupt)
	})
	install(t, dir, good)
	eventually(t, "the good copy", servesHour(1))

	held = snapshot(t, c)
	must(t, os.WriteFile(path, other, 0o644))
	if err := checkHour(held, n); !errors.Is(err, client.ErrCorrupt) {
		t.Errorf("after an overwrite: %v", err)
	}
	for _, err := range held.Rows(client.Overall) {
		if !errors.Is(err, client.ErrCorrupt) {
			t.Fatalf("an iterator after an overwrite: %v", err)
		}
	}
	eventually(t, "the copied file, checked afresh", servesHour(2))
}

func TestReadersNeverNoticeSwaps(t *testing.T) {
	const n, swaps = 200, 500
	dir := t.TempDir()
	install(t, dir, hourFile(t, 0, n))
	c := open(t, dir)
	first := snapshot(t, c)
	page, err := first.Page(client.Overall, 1, 3)
	must(t, err)

	stop := keepReading(t, 64, func() error {
		s, err := c.Snapshot()
		if err != nil {
			return err
		}
		time.Sleep(time.Millisecond) // so that swaps and collections come between
		return checkHour(s, n)
	})
	for hour := 1; hour <= swaps; hour++ {
		install(t, dir, hourFile(t, hour, n))
		if must(t, c.Refresh()); hour%25 == 0 {
			runtime.GC()
		}
	}
	stop()

	must(t, checkHour(first, n))
	if got := c.Status().Swaps; got != swaps+1 {
		t.Errorf("%d swaps", got)
	}
	eventually(t, "the first version to be unmapped", func() bool { runtime.GC(); return c.Status().Mapped == 1 })
	if brief(page.Rows) != "1:p1 2:p2 3:p3" {
		t.Errorf("strings that outlived their version: %s", brief(page.Rows))
	}
}

func TestAnIteratorKeepsItsVersionMapped(t *testing.T) {
	const n = 100
	dir := t.TempDir()
	install(t, dir, hourFile(t, 0, n))
	c := open(t, dir)
	seen := 0
	for row, err := range snapshot(t, c).Rows(client.Overall) {
		if seen++; err != nil || row.Product != fmt.Sprint("p", seen) {
			t.Fatalf("row %d: %v, %v", seen, row, err)
		}
		if seen%10 == 0 {
			install(t, dir, hourFile(t, seen, n))
			must(t, c.Refresh())
			runtime.GC()
		}
	}
	if seen != n {
		t.Errorf("%d rows", seen)
	}
}

// heldIn counts the mappings and descriptors, of deleted files too, that this
// process has in a directory. Only Linux tells.
func heldIn(dir string) int {
	maps, _ := os.ReadFile("/proc/self/maps")
	held := strings.Count(string(maps), dir)
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, fd := range descriptors {
		if target, _ := os.Readlink(fd); strings.HasPrefix(target, dir) {
			held++
		}
	}
	return held
}

func TestSwapsLeakNothingWithTheCollectorOff(t *testing.T) {
	files := make([][]byte, 10)
	for hour := range files {
		files[hour] = hourFile(t, hour, 10)
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	dir := t.TempDir()
	install(t, dir, files[0])
	c := open(t, dir)
	before := heldIn(dir)
	if runtime.GOOS == "linux" && before != 2 {
		t.Fatalf("one version holds %d mappings and descriptors", before)
	}
	for swap := 1; swap <= 1000; swap++ {
		install(t, dir, files[swap%len(files)])
		must(t, c.Refresh())
	}
	if got := c.Status().Swaps; got != 1001 {
		t.Errorf("%d swaps", got)
	}
	eventually(t, "the old versions to go", func() bool { return c.Status().Mapped == 1 && heldIn(dir) == before })
	must(t, c.Close())
	eventually(t, "the last version to go", func() bool { return c.Status().Mapped == 0 && heldIn(dir) == 0 })
}
