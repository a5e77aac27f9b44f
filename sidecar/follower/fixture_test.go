package follower

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/salesrank/salesrank/internal/fleettest"
	"github.com/salesrank/salesrank/internal/keys"
)

// testdata/store-v1 is a signed store of two hours and a patch, as format 1
// publishes it. first-manifest.json is its manifest after the first hour.
func TestAStoreOfFormatOneCanStillBeFollowed(t *testing.T) {
	r := newRig(t)
	must(t, os.CopyFS(r.store, os.DirFS("testdata/store-v1")))
	trusted, err := keys.ReadPublic("../../internal/keys/testdata/test.pub")
	must(t, err)
	first, err := os.ReadFile(filepath.Join(r.store, "first-manifest.json"))
	must(t, err)
	f := r.follower(Options{PublicKeys: trusted})
	for _, m := range [][]byte{first, r.manifest()} {
		r.setManifest(m)
		must(t, f.Sync(t.Context()))
	}
	r.wantInstalls(f, 1, 1, 0)
	badges, err := r.client().Badges("P00002")
	if err != nil || badges[0].String() != "#1 overall" || badges[0].Previous != 38 {
		t.Fatalf("got %+v, %v", badges, err)
	}
}

// testdata/directory-v1 is what format 1 leaves of that store when it is stopped
// in the second hour's download, with an old file that a reader had mapped.
func TestADirectoryOfFormatOneIsServedAndGoneOnFrom(t *testing.T) {
	const first, second = "20260301T000000Z-f4c84b9b", "20260301T010000Z-bbd3157c"
	r := newRig(t)
	must(t, os.CopyFS(r.store, os.DirFS("testdata/store-v1")))
	must(t, os.CopyFS(r.dir, os.DirFS("testdata/directory-v1")))
	r.wantServed(fleettest.Hour{Version: first})
	_, err := r.publisher(r.dir).Release(t.Context())
	wantError(t, err, "a sidecar's copy")

	f, latest := r.follower(Options{NoPatches: true}), r.manifest()
	replayed, err := os.ReadFile(filepath.Join(r.store, "first-manifest.json"))
	must(t, err)
	r.setManifest(replayed)
	wantError(t, f.Sync(t.Context()), "stale manifest")

	r.setManifest(latest)
	requests := r.record()
	r.sync(f, fleettest.Hour{Version: second})
	if got := requests(); !slices.Contains(got, second+".rank bytes=1000-") {
		t.Errorf("the download did not go on from where it was: %q", got)
	}
	r.wantFiles(f, fleettest.Hour{Version: first}, fleettest.Hour{Version: second})
}
