package follower

import (
	"os"
	"path/filepath"
	"testing"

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
