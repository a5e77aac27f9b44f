//go:build !unix

package memory

// Sparse returns zeros. Here they are on the heap.
func Sparse(size int) (data []byte, release func(), err error) {
	return make([]byte, size), func() {}, nil
}
