//go:build (amd64 || arm64) && !purego

package memory

import "unsafe"

//go:noescape
func fetch(p unsafe.Pointer, lines int)

//go:noescape
func fetchAll(first unsafe.Pointer, size uintptr, indexes []uint64)
