package catalog

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestTheCacheIsUsedOnlyWhileNothingChanges(t *testing.T) {
	defer func(was int64) { minCachedBytes = was }(minCachedBytes)
	minCachedBytes = 0
	dir := t.TempDir()
	path, options := filepath.Join(dir, "products.csv"), Options{Cache: filepath.Join(dir, "cache"), Ordered: []string{"a"}}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	load := func(change string, wantCached bool) {
		t.Helper()
		before, _ := os.Stat(options.Cache)
		got, err := Load(t.Context(), []string{path}, options)
		must(err)
		after, err := os.Stat(options.Cache)
		if must(err); os.SameFile(before, after) != wantCached {
			t.Errorf("%s: was the cache kept? want %t", change, wantCached)
		}
		plain := options
		plain.Cache = ""
		want, err := Load(t.Context(), []string{path}, plain)
		must(err)
		for id, entry := range want.All() {
			if got, want := show(got, got.Lookup(id)), show(want, entry); got != want {
				t.Errorf("%s: %s is %q, want %q", change, id, got, want)
			}
		}
		rest := func(c *Catalog) []any { return []any{c.Len(), c.Variants(), c.layouts, c.definitions, c.releases} }
		if !reflect.DeepEqual(rest(got), rest(want)) {
			t.Errorf("%s: got %v, want %v", change, rest(got), rest(want))
		}
	}
	text := "sku,id,category,parent,title,released\na,1,Toys,,Kite,2025-03-01\nb,2,Home,,Mug,\nc,3,,b,,\n"
	must(os.WriteFile(path, []byte(text), 0o600))
	load("the first run", false)
	load("nothing", true)
	options.Ordered = []string{"b", "c"}
	load("other orders", true)
	options.Ordered = []string{"1", "2"}
	load("orders with the other kind of id", false)
	options.Titles = true
	load("titles", false)

	info, err := os.Stat(path)
	must(err)
	must(os.WriteFile(path, []byte(strings.Replace(text, "Toys", "Boys", 1)), 0o600))
	must(os.Chtimes(path, info.ModTime(), info.ModTime()))
	options.KeepCache = true
	load("an edit that keeps size and time, in a trial", true)
	options.KeepCache = false
	load("that edit", false)

	sound, err := os.ReadFile(options.Cache)
	must(err)
	for _, at := range []int{0, 9, 13, len(sound) / 2, len(sound) - 1} {
		must(os.WriteFile(options.Cache, sound[:at], 0o600))
		load("a cache that is cut short", false)
		sound[at] ^= 1
		must(os.WriteFile(options.Cache, sound, 0o600))
		sound[at] ^= 1
		load("a damaged cache", false)
	}
}
