package client_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
)

var midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// numbered returns p1 to pn, with the first turn of them moved to the end.
func numbered(n, turn int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint("p", (i+turn)%n+1)
	}
	return ids
}

func overall(products ...string) clienttest.List {
	return clienttest.List{Category: client.Overall, Products: products}
}

// hourFile returns a rankfile that lists numbered(n, hour), as of that hour.
func hourFile(t testing.TB, hour, n int) []byte {
	t.Helper()
	var data bytes.Buffer
	_, err := builder.Write(&data, builder.Options{AsOf: midnight.Add(time.Duration(hour) * time.Hour)}, overall(numbered(n, hour)...))
	must(t, err)
	return data.Bytes()
}

// hourOf undoes hourFile.
func hourOf(s *client.Snapshot) int { return int(s.AsOf().Sub(midnight) / time.Hour) }

// install renames a file into place, over the last one.
func install(t testing.TB, dir string, data []byte) (path string) {
	t.Helper()
	partial, path := filepath.Join(dir, ".partial"), filepath.Join(dir, "shop.rank")
	must(t, os.WriteFile(partial, data, 0o644))
	must(t, os.Rename(partial, path))
	return path
}

func open(t testing.TB, path string, options ...client.Option) *client.Client {
	t.Helper()
	c, err := client.Open(path, options...)
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func snapshot(t testing.TB, c *client.Client) *client.Snapshot {
	t.Helper()
	s, err := c.Snapshot()
	must(t, err)
	return s
}

// brief words rows as "1:a 3:c".
func brief(rows []client.Row) string {
	var text []byte
	for _, row := range rows {
		text = fmt.Appendf(text, "%d:%s ", row.Rank, row.Product)
	}
	return string(bytes.TrimSpace(text))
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
