package rankfile_test

import (
	"errors"
	"testing"

	"github.com/salesrank/salesrank/internal/model"
	"github.com/salesrank/salesrank/rankfile"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, data []byte) *rankfile.File {
	t.Helper()
	f, err := rankfile.Open(data)
	must(t, err)
	return f
}

// build encodes a ranking, and returns it verified.
func build(t testing.TB, r *model.Ranking, previous *rankfile.File) ([]byte, *rankfile.File) {
	t.Helper()
	data, err := r.Encode(previous)
	must(t, err)
	f := open(t, data)
	must(t, f.Verify())
	return data, f
}

var errFull = errors.New("no space left")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }
