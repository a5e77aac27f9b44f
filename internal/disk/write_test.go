//go:build unix

package disk_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/fleettest"
)

var must = fleettest.Must

func nothing(io.Writer) error { return nil }

func TestAFailureLeavesTheOldFileAndNoOther(t *testing.T) {
	dir, failure := t.TempDir(), errors.New("no more rows")
	path := filepath.Join(dir, "shop.rank")
	must(t, os.WriteFile(path, []byte("old"), 0o444))
	err := disk.Write(path, 0o444, func(w io.Writer) error {
		_, err := io.WriteString(w, "new")
		return errors.Join(err, failure)
	})
	data, _ := os.ReadFile(path)
	if files := fleettest.Files(t, dir); !errors.Is(err, failure) || string(data) != "old" || len(files) != 1 {
		t.Errorf("%v left %q in %v", err, data, files)
	}
}

func TestWhatAKilledWriterLeftIsRemovedAndALiveOneIsSpared(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "shop.rank")
	others := []string{".other.rank.1.tmp", ".shop.rank.2.1.tmp", ".shop.rank.notes"}
	must(t, disk.Write(path, 0o444, func(io.Writer) error {
		for _, name := range append(others, ".shop.rank.1.tmp") {
			must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		}
		for _, name := range fleettest.Files(t, dir) { // this writer's file too
			must(t, os.Chtimes(filepath.Join(dir, name), fleettest.Start, fleettest.Start))
		}
		return disk.Write(path, 0o444, nothing)
	}))
	if got := fleettest.Files(t, dir); !slices.Equal(got, append(others, "shop.rank")) {
		t.Errorf("left %v", got)
	}
}
