//go:build (amd64 || arm64) && !purego

package memory

import "unsafe"

//go:noescape
func fetch(p unsafe.Pointer, lines int)

//go:noescape
func fetchEach(first unsafe.Pointer, size uintptr, indexes []uint32)

//go:noescape
func fetchAll(start unsafe.Pointer, offsets []uint64)
