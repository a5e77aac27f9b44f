package client_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
	"github.com/salesrank/salesrank/internal/fleettest"
)

var must, eventually, numbered = fleettest.Must, fleettest.Eventually, fleettest.Numbered

func overall(products ...string) clienttest.List {
	return clienttest.List{Category: client.Overall, Products: products}
}

// hourFile returns a rankfile that lists numbered(n, hour), as of that hour.
func hourFile(t testing.TB, hour, n int) []byte {
	t.Helper()
	_, data := fleettest.Rotated(t, hour, n)
	return data
}

// hourOf undoes hourFile.
func hourOf(s *client.Snapshot) int { return fleettest.HourOf(s.Version()) }

// install renames a file into place, over the last one.
func install(t testing.TB, dir string, data []byte) (path string) {
	t.Helper()
	return fleettest.Install(t, filepath.Join(dir, "shop.rank"), data)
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
