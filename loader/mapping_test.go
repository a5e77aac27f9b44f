//go:build unix

package loader

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/rankfile"
)

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.rank")
	data := newHourly(t, 0, 12).data
	refused := func(what string, at int, content []byte) {
		must(t, os.WriteFile(path, content, 0o644))
		err := Read(path, nil)
		if !errors.Is(err, rankfile.ErrCorrupt) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s at %d of %d: %v", what, at, len(data), err)
		}
	}
	for at := range data {
		refused("cut", at, data[:at])
		changed := bytes.Clone(data)
		changed[at] ^= 0x80
		refused("changed", at, changed)
	}
	must(t, Read(install(t, path, data), nil))
}

func TestWhatIsNotAFileIsRefusedAtOnce(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe.rank")
	must(t, syscall.Mkfifo(pipe, 0o644))
	for _, path := range []string{dir, pipe} {
		if err := Read(path, nil); err == nil || !strings.Contains(err.Error(), "not a regular file") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAChangeDuringAReadIsAnError(t *testing.T) {
	h := hours(t, 2)
	for name, change := range map[string]func(path string) error{
		"emptied":     func(path string) error { return os.Truncate(path, 0) },
		"halved":      func(path string) error { return os.Truncate(path, int64(len(h[0].data)/2)) },
		"overwritten": func(path string) error { return os.WriteFile(path, h[1].data, 0o644) },
	} {
		t.Run(name, func(t *testing.T) {
			path := h[0].install(t, t.TempDir())
			fast, err := mapUnchecked(path)
			must(t, err)
			defer fast.unmap()
			err = Read(path, func(f *rankfile.File) error {
				must(t, change(path))
				_, _ = f.AppendBadges(nil, "p1")
				return nil
			})
			if !errors.Is(err, rankfile.ErrCorrupt) {
				t.Errorf("Read: %v", err)
			}
			if badges, err := fast.AppendBadges(nil, "p1"); len(badges) > 0 || !errors.Is(err, rankfile.ErrCorrupt) {
				t.Errorf("AppendBadges: %v, %v", badges, err)
			}
			if debug.SetPanicOnFault(false) {
				t.Error("the goroutine was left to panic on faults")
			}
		})
	}
}

func TestAFaultIsBlamedOnItsOwnFile(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 2)
	outer, inner := h[0].install(t, dir), h[1].install(t, dir)
	err := Read(outer, func(f *rankfile.File) error {
		return Read(inner, func(*rankfile.File) error {
			must(t, os.Truncate(outer, 0))
			return f.Check()
		})
	})
	if !errors.Is(err, rankfile.ErrCorrupt) || !strings.Contains(err.Error(), outer) {
		t.Error(err)
	}
}

func TestACallersPanicIsNotTakenForDamage(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the panic was swallowed")
		}
	}()
	_ = Read(hours(t, 1)[0].install(t, t.TempDir()), func(f *rankfile.File) error {
		_ = f.Categories()[f.Len()]
		return nil
	})
}

func TestTheRescanFindsAnEditInTheMiddleAndForgivesATouch(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 2)
	h[0].install(t, dir)
	path := h[1].install(t, dir)
	d := open(t, dir, Options{})
	held := d.State().Current

	must(t, os.Chtimes(path, midnight, midnight))
	wantServing(t, d, h[1].version, false)
	if _, err := held.AppendBadges(nil, "p1"); err != nil || d.State().Swaps != 1 {
		t.Fatalf("after a touch: %v, %d swaps", err, d.State().Swaps)
	}

	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	_, err = f.Write(h[1].damaged().data)
	must(t, errors.Join(err, f.Close()))
	wantServing(t, d, h[0].version, true)
	if _, err := held.AppendBadges(nil, "p1"); !errors.Is(err, rankfile.ErrCorrupt) {
		t.Errorf("after an edit: %v", err)
	}
}

func TestAFileIsInUseUntilItIsUnmapped(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 2)
	path := h[0].install(t, dir)
	inUse := func() bool {
		used, err := disk.InUse(path)
		must(t, err)
		return used
	}
	var during bool
	must(t, Read(path, func(*rankfile.File) error { during = inUse(); return nil }))
	if !during || inUse() {
		t.Errorf("in use during Read: %v, and after it: %v", during, inUse())
	}

	d := open(t, dir, Options{Rescan: time.Hour})
	must(t, os.Rename(path, path+".retired"))
	path += ".retired"
	if wantServing(t, d, h[0].version, false); !inUse() {
		t.Error("a retired file that still serves is not in use")
	}
	h[1].install(t, dir)
	eventually(t, "the old file to be let go", func() bool { return !inUse() })
}
