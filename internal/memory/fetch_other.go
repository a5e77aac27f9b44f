//go:build !(amd64 || arm64) || purego

package memory

import "unsafe"

func fetch(unsafe.Pointer, int) {}

func fetchAll(unsafe.Pointer, uintptr, []uint64) {}
