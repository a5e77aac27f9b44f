//go:build !(amd64 || arm64) || purego

package memory

import "unsafe"

func fetch(unsafe.Pointer, int) {}

func fetchEach(unsafe.Pointer, uintptr, []uint32) {}

func fetchAll(unsafe.Pointer, []uint64) {}
