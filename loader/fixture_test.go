package loader

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/rankfile"
)

var midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// hourly is a version in which "p<hour>" is first of the given number of products.
type hourly struct {
	version string
	data    []byte
}

func newHourly(t testing.TB, hour, products int) hourly {
	t.Helper()
	ids := make([]string, products)
	for i := range ids {
		ids[i] = fmt.Sprint("p", (i+hour)%products)
	}
	var data bytes.Buffer
	version, err := builder.Write(&data, builder.Options{AsOf: midnight.Add(time.Duration(hour) * time.Hour)},
		builder.List{Category: rankfile.Overall, Products: ids})
	must(t, err)
	return hourly{version, data.Bytes()}
}

func hours(t testing.TB, n int) []hourly {
	all := make([]hourly, n)
	for hour := range all {
		all[hour] = newHourly(t, hour, 2000)
	}
	return all
}

func (h hourly) path(dir string) string { return filepath.Join(dir, manifest.RankName(h.version)) }

func (h hourly) install(t testing.TB, dir string) string {
	t.Helper()
	return install(t, h.path(dir), h.data)
}

// damaged has a wrong byte that only the checksums find.
func (h hourly) damaged() hourly {
	h.data = bytes.Clone(h.data)
	h.data[len(h.data)/2] ^= 1
	return h
}

func install(t testing.TB, path string, data []byte) string {
	t.Helper()
	partial := filepath.Join(filepath.Dir(path), ".partial")
	must(t, os.WriteFile(partial, data, 0o644))
	must(t, os.Rename(partial, path))
	return path
}

// writeManifest lists the versions, beside any that m has.
func writeManifest(t testing.TB, dir string, m manifest.Manifest, versions ...hourly) {
	t.Helper()
	for _, h := range versions {
		m.Versions = append(m.Versions, h.listing(t))
	}
	data, err := m.Encode(nil)
	must(t, err)
	install(t, filepath.Join(dir, manifest.FileName), data)
}

func (h hourly) listing(t testing.TB) manifest.Version {
	content, err := manifest.Sum(bytes.NewReader(h.data))
	must(t, err)
	return manifest.Version{ID: h.version, Content: content}
}

func open(t testing.TB, path string, options Options) *Dir {
	t.Helper()
	d, err := Open(path, options)
	must(t, err)
	t.Cleanup(d.Close)
	return d
}

func serving(d *Dir) string {
	if m := d.State().Current; m != nil {
		return m.Version()
	}
	return ""
}

// wantServing scans, and checks the version and whether there was a fault.
func wantServing(t *testing.T, d *Dir, version string, fault bool) {
	t.Helper()
	if err := d.Refresh(); serving(d) != version || (err != nil) != fault {
		t.Fatalf("serving %q with error %v; want %q, and an error: %v", serving(d), err, version, fault)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
