package fuzz

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/salesrank/salesrank/internal/table"
	"github.com/salesrank/salesrank/rankfile"
)

// FuzzIDList reads any bytes as a --hide or --filter file. The ids that it
// accepts must be text, and survive being written one to a line in quotes.
func FuzzIDList(f *testing.F) {
	for _, seed := range []string{"a\r\n\" b\"\n", "\xff\xfea\x00\n\x00", "sku;n\na;1\n", `["a"]`, `{"sku":"a"}`, "caf\xe9\n{x}"} {
		f.Add([]byte(seed))
	}
	path := filepath.Join(f.TempDir(), "list")
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(data []byte) ([]string, error) {
			if err := os.WriteFile(path, data, 0o644); err != nil {
				t.Fatal(err)
			}
			return table.ReadIDs(path, "")
		}
		ids, err := read(data)
		if err != nil {
			return
		}
		again := "product\n"
		for _, id := range ids {
			if id == "" || len(id) > rankfile.MaxTextBytes || !utf8.ValidString(id) {
				t.Fatalf("accepted the id %q", id)
			} else if strings.ContainsAny(id, "\r\n\x00") {
				return
			}
			again += `"` + strings.ReplaceAll(id, `"`, `""`) + "\"\n"
		}
		if got, err := read([]byte(again)); err != nil || !slices.Equal(got, ids) {
			t.Fatalf("%q came back as %q, %v", ids, got, err)
		}
	})
}
