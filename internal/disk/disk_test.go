package disk

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func TestWritesEndOnBlockBoundariesAfterAResumeToo(t *testing.T) {
	data := make([]byte, 2*blockSize+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var starts []int64
	d := &Dir{Path: t.TempDir()}
	d.Fault = func(op, name string) error {
		if info, err := os.Stat(d.Join(name)); err == nil && op == "write" {
			starts = append(starts, info.Size())
		}
		return nil
	}
	for _, session := range [][]byte{data[:1000], data[1000:]} {
		f, err := d.Append("part")
		if err != nil {
			t.Fatal(err)
		}
		for piece := range slices.Chunk(session, 30_000) {
			if _, err := f.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if err := f.Seal(0o444); err != nil {
			t.Fatal(err)
		}
	}
	if want := []int64{0, 1000, blockSize, 2 * blockSize}; !slices.Equal(starts, want) {
		t.Errorf("writes began at %v, want %v", starts, want)
	}
	if got, err := os.ReadFile(d.Join("part")); err != nil || !bytes.Equal(got, data) {
		t.Errorf("read back %d bytes, %v", len(got), err)
	}
}
