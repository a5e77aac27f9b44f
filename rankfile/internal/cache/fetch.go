//go:build (amd64 || arm64) && !purego

package cache

import "unsafe"

//go:noescape
func fetch(p unsafe.Pointer, lines int)
