//go:build !unix

package loader

import (
	"io"
	"os"
)

// mapFile copies the file to the heap, which is enough for development.
func mapFile(f *os.File, size int) (data []byte, unmap func() error, err error) {
	data = make([]byte, size)
	_, err = io.ReadFull(f, data)
	return data, func() error { return nil }, err
}

func populate([]byte) bool { return true }
