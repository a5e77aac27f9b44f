// Package cache gives hints to the processor and the kernel about memory that
// is about to be used. No hint changes a result, and none can fault.
package cache

import "unsafe"

// Line is the size of a cache line, or less.
const Line = 64

// Fetch starts loading the cache line that holds *p.
func Fetch[T any](p *T) { fetch(unsafe.Pointer(p), 1) }

// FetchLines starts loading n cache lines, n > 0, the first of which holds *p.
func FetchLines(p *byte, n int) { fetch(unsafe.Pointer(p), n) }

// Scattered makes a slice for access in no order, on huge pages where the
// kernel grants them: on small pages each access also misses the TLB.
func Scattered[T any](n int) []T {
	const worthwhile = 8 << 20
	s := make([]T, n)
	if size := n * int(unsafe.Sizeof(s[0])); size >= worthwhile {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), size))
	}
	return s
}
