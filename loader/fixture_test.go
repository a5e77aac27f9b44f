package loader

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/salesrank/salesrank/internal/fleettest"
	"github.com/salesrank/salesrank/internal/manifest"
)

var (
	must, eventually, install = fleettest.Must, fleettest.Eventually, fleettest.Install
	midnight                  = fleettest.Start
)

// hourly is a version in memory.
type hourly struct {
	version string
	data    []byte
}

func newHourly(t testing.TB, hour, products int) hourly {
	t.Helper()
	version, data := fleettest.Rotated(t, hour, products)
	return hourly{version, data}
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
