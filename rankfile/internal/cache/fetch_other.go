//go:build !(amd64 || arm64) || purego

package cache

import "unsafe"

func fetch(unsafe.Pointer, int) {}
