package fleettest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError ends the test unless err says all of the given things.
func WantError(t testing.TB, err error, says ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one that says %q", says)
	}
	for _, text := range says {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("the error does not say %q: %v", text, err)
		}
	}
}

// Eventually waits for a condition, for longer than a busy machine needs.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %s", what)
		}
	}
}

// Files returns the sorted names in a directory, less its lock files.
func Files(t testing.TB, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	Must(t, err)
	var names []string
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".lock") {
			names = append(names, e.Name())
		}
	}
	return names
}

// Install renames a new file into place, and returns its path.
func Install(t testing.TB, path string, data []byte) string {
	t.Helper()
	partial := filepath.Join(filepath.Dir(path), ".partial")
	Must(t, os.WriteFile(partial, data, 0o644))
	Must(t, os.Rename(partial, path))
	return path
}

// Overwrite changes a file in place, read-only or not.
func Overwrite(t testing.TB, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	Must(t, os.Chmod(path, 0o644))
	Must(t, os.WriteFile(path, change(data), 0o644))
}

// FlipByte inverts the byte in the middle of data.
func FlipByte(data []byte) []byte {
	if len(data) > 0 {
		data[len(data)/2] ^= 0xff
	}
	return data
}
