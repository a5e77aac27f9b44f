package sidecar

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func writeList(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
func TestWatcherAppliesOnlySettledFilesAndRetries(t *testing.T) {
	var (
		applied []string
		refusal error
		seen    fs.FileInfo
	)
	w := &watcher{path: writeList(t, filepath.Join(t.TempDir(), "list"), "a\n"), logger: slog.New(slog.DiscardHandler)}
	w.apply = func(ids []string) error {
		if refusal == nil {
			applied = append(applied, strings.Join(ids, "+"))
		}
		return refusal
	}
	look := func(times int, want string, failing bool) {
		t.Helper()
		for range times {
			seen = w.look(seen)
		}
		if got := strings.Join(applied, " "); got != want || (w.failure() != nil) != failing {
			t.Fatalf("applied %q with the error %v, want %q", got, w.failure(), want)
		}
	}
	if err := w.load(); err != nil {
		t.Fatal(err)
	}
	look(3, "a", false)
	writeList(t, w.path, "") // as "> list" leaves it for a moment
	look(1, "a", false)
	writeList(t, w.path, "a\nb\n")
	look(2, "a a+b", false)

	if err := os.Remove(w.path); err != nil {
		t.Fatal(err)
	}
	look(2, "a a+b", true)
	refusal = errors.New("disk full")
	writeList(t, w.path, "c\n")
	look(3, "a a+b", true)
	refusal, w.retryAt = nil, time.Time{}
	look(1, "a a+b c", false)
}

func TestWatcherRestsAfterASlowFailureUnlessTheFileChanges(t *testing.T) {
	tries := 0
	w := &watcher{path: writeList(t, filepath.Join(t.TempDir(), "list"), "a\n"), logger: slog.New(slog.DiscardHandler)}
	w.apply = func([]string) error {
		tries++
		time.Sleep(100 * time.Millisecond)
		return errors.New("too many")
	}
	var seen fs.FileInfo
	for want, content := range []string{"a\nb\n", "a\nb\nc\n"} {
		writeList(t, w.path, content)
		for range 5 {
			seen = w.look(seen)
		}
		if tries != want+1 || w.failure() == nil {
			t.Fatalf("%d tries after %d changes, with the error %v", tries, want+1, w.failure())
		}
	}
}
