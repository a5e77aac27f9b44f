package loader

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/rankfile"
)

func TestOpenNeedsAPathButNoVersion(t *testing.T) {
	dir := t.TempDir()
	wantServing(t, open(t, dir, Options{}), "", false)
	if _, err := Open(filepath.Join(dir, "absent"), Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing directory: %v", err)
	}
	path := hours(t, 1)[0].damaged().install(t, dir)
	if _, err := Open(path, Options{}); !errors.Is(err, rankfile.ErrCorrupt) {
		t.Errorf("a damaged single file: %v", err)
	}
}

func TestWithoutAManifestTheLatestSoundFileIsCurrent(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 4)
	install(t, filepath.Join(dir, "a.rank"), h[1].data)
	install(t, filepath.Join(dir, "z.rank"), h[0].data) // later by name and by time
	install(t, filepath.Join(dir, ".b.rank"), h[3].data)
	install(t, filepath.Join(dir, "b.rank.part"), h[3].data)
	d := open(t, dir, Options{})
	wantServing(t, d, h[1].version, false)

	install(t, filepath.Join(dir, "c.rank"), h[2].damaged().data)
	install(t, filepath.Join(dir, "d.rank"), h[3].data[:100])
	for range 3 {
		wantServing(t, d, h[1].version, true)
	}
	if state := d.State(); state.Failures != 2 || state.Swaps != 1 || !slices.Equal(state.Older, []Version{{h[0].version, midnight}}) {
		t.Errorf("after two bad files: %+v", state)
	}

	install(t, filepath.Join(dir, "c.rank"), h[2].data)
	must(t, os.Remove(filepath.Join(dir, "d.rank")))
	wantServing(t, d, h[2].version, false)

	must(t, os.Remove(filepath.Join(dir, "c.rank")))
	wantServing(t, d, h[1].version, false)
	must(t, os.RemoveAll(dir))
	wantServing(t, d, h[1].version, true)
}

func TestASingleFileIsFollowed(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 3)
	h[2].install(t, dir)
	path := install(t, filepath.Join(dir, "shop"), h[1].data)
	d := open(t, path, Options{Rescan: time.Hour})
	wantServing(t, d, h[1].version, false)
	install(t, path, h[0].data)
	eventually(t, "the replacement", func() bool { return serving(d) == h[0].version })
}

func TestANoticeIsEnough(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 2)
	d := open(t, dir, Options{Rescan: time.Hour})
	h[0].install(t, dir)
	eventually(t, "a renamed file", func() bool { return serving(d) == h[0].version })

	f, err := os.Create(h[1].path(dir)) // as cp does
	must(t, err)
	_, err = f.Write(h[1].data[:1000])
	must(t, err)
	eventually(t, "half a file to be refused", func() bool { return d.State().Err != nil })
	_, err = f.Write(h[1].data[1000:])
	must(t, errors.Join(err, f.Close()))
	eventually(t, "a file written in place", func() bool { return serving(d) == h[1].version })
}

func TestTheRescanFollowsALinkThatChangesWithoutNotice(t *testing.T) {
	root, h := t.TempDir(), hours(t, 3)
	link := filepath.Join(root, "current")
	point := func(h hourly) {
		target := t.TempDir()
		install(t, filepath.Join(target, "shop.rank"), h.data)
		must(t, os.Symlink(target, link+".new"))
		must(t, os.Rename(link+".new", link))
	}
	point(h[0])
	volume := t.TempDir() // as Kubernetes lays one out
	must(t, os.Symlink(filepath.Join(link, "shop.rank"), filepath.Join(volume, "shop.rank")))
	direct, indirect := open(t, link, Options{Rescan: 5 * time.Millisecond}), open(t, volume, Options{Rescan: 5 * time.Millisecond})
	for _, next := range h[1:] {
		point(next)
		eventually(t, "the new target", func() bool { return serving(direct) == next.version && serving(indirect) == next.version })
	}
}

func TestADamagedFileIsReadAgainThoughItLooksTheSame(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 1)[0]
	path := h.damaged().install(t, dir)
	must(t, os.Chtimes(path, midnight, midnight))
	d := open(t, dir, Options{Rescan: time.Hour})
	d.stop() // so that no scan sees the file between the next two steps
	wantServing(t, d, "", true)
	must(t, os.WriteFile(path, h.data, 0o644))
	must(t, os.Chtimes(path, midnight, midnight))
	eventually(t, "the retry", func() bool { return d.Refresh() == nil })
	wantServing(t, d, h.version, false)
}

func TestTheManifestDecides(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 4)
	writeManifest(t, dir, manifest.Manifest{})
	for _, v := range h[:3] {
		v.install(t, dir)
	}
	d := open(t, dir, Options{})
	wantServing(t, d, "", false)

	writeManifest(t, dir, manifest.Manifest{Current: h[1].version}, h[:3]...)
	wantServing(t, d, h[1].version, false)
	if _, err := d.Older(h[2].version); !errors.Is(err, ErrVersionGone) {
		t.Errorf("a version that is stored but not served: %v", err)
	}

	writeManifest(t, dir, manifest.Manifest{Current: h[3].version}, h...)
	wantServing(t, d, h[1].version, true) // its file has not come
	install(t, h[3].path(dir), h[2].data)
	wantServing(t, d, h[1].version, true) // another version under its name
	h[3].install(t, dir)
	wantServing(t, d, h[3].version, false)

	install(t, filepath.Join(dir, manifest.FileName), []byte("{"))
	wantServing(t, d, h[3].version, true)
	wantServing(t, open(t, dir, Options{}), "", true) // the newest file may be one rolled back

	writeManifest(t, dir, manifest.Manifest{Current: h[0].version, Pinned: true}, h...)
	wantServing(t, d, h[0].version, false)
}

func TestAColdStartFallsBackButNotToAWithdrawnVersion(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 4)
	for _, v := range []hourly{h[0], h[1], h[2].damaged(), h[3]} {
		v.install(t, dir)
	}
	withdrawn := h[1].listing(t)
	withdrawn.Withdrawn = true
	writeManifest(t, dir, manifest.Manifest{Current: h[2].version, Versions: []manifest.Version{withdrawn}}, h[0], h[2], h[3])
	wantServing(t, open(t, dir, Options{}), h[0].version, true)
}

func TestTheNextVersionWaitsForItsTime(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 3)
	h[0].install(t, dir)
	h[1].install(t, dir)
	schedule := func(current, next hourly, at time.Time) {
		writeManifest(t, dir, manifest.Manifest{Current: current.version, Next: next.version, ActivateAt: at}, h...)
	}
	schedule(h[0], h[1], time.Now().Add(time.Hour))
	d := open(t, dir, Options{Rescan: time.Hour})
	if state := d.State(); serving(d) != h[0].version || state.Next == nil || state.Next.Version() != h[1].version {
		t.Fatalf("before the time: %+v", state)
	}

	writeManifest(t, dir, manifest.Manifest{Current: h[0].version, Pinned: true}, h...)
	wantServing(t, d, h[0].version, false)
	if d.State().Next != nil {
		t.Error("a rollback left the next version waiting")
	}

	at := time.Now().Add(300 * time.Millisecond)
	schedule(h[0], h[1], at)
	eventually(t, "the activation", func() bool { return serving(d) == h[1].version })
	if state := d.State(); state.LoadedAt.Before(at) || !slices.Equal(state.Older, []Version{{h[0].version, midnight}}) {
		t.Errorf("due at %v: %+v", at, state)
	}

	schedule(h[1], h[2], time.Now().Add(-time.Minute))
	wantServing(t, d, h[1].version, true)
	h[2].install(t, dir)
	eventually(t, "a late file", func() bool { return serving(d) == h[2].version })
}

func TestOlderVersionsAreMappedOnDemandAndFewStay(t *testing.T) {
	dir, h := t.TempDir(), hours(t, 7)
	for _, v := range append(h[1:], h[0].damaged()) {
		v.install(t, dir)
	}
	d := open(t, dir, Options{KeepOpen: 2})
	if d.Mapped() != 1 || len(d.State().Older) != 6 {
		t.Fatalf("%d mapped, older: %v", d.Mapped(), d.State().Older)
	}
	for _, v := range h[1:] {
		m, err := d.Older(v.version)
		if err != nil || m.Version() != v.version {
			t.Fatalf("%s: %v", v.version, err)
		}
	}
	for _, version := range []string{h[0].version, "", "../" + h[1].version} {
		if _, err := d.Older(version); !errors.Is(err, ErrVersionGone) {
			t.Errorf("%q: %v", version, err)
		}
	}
	mapped := func(n int) func() bool {
		return func() bool { runtime.GC(); return d.Mapped() == n }
	}
	eventually(t, "all but two older versions to go", mapped(3))

	must(t, os.Remove(h[5].path(dir)))
	eventually(t, "a removed version to go", mapped(2))
	if _, err := d.Older(h[5].version); !errors.Is(err, ErrVersionGone) {
		t.Errorf("a removed version: %v", err)
	}
}
