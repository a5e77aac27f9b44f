package fleettest

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/rankwriter"
	"github.com/salesrank/salesrank/rankfile"
)

// Numbered returns p1 to pn, with the first turn of them moved to the end.
func Numbered(n, turn int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint("p", (i+turn)%n+1)
	}
	return ids
}

// Rotated returns an hour's rankfile whose one list is Numbered(n, hour), so that
// every rank tells which hour it came from.
func Rotated(t testing.TB, hour, n int) (version string, data []byte) {
	t.Helper()
	var out bytes.Buffer
	version, err := rankwriter.File{Header: rankfile.Header{AsOf: Start.Add(time.Duration(hour) * time.Hour)}}.WriteLists(&out, nil,
		[]rankwriter.List{{Category: rankfile.Overall, Products: Numbered(n, hour)}})
	Must(t, err)
	return version, out.Bytes()
}
