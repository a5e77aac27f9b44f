//go:build unix

package memory

import "syscall"

// Sparse returns zeros that take memory only where they are written, until release is called.
func Sparse(size int) (data []byte, release func(), err error) {
	data, err = syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_NORESERVE)
	return data, func() { _ = syscall.Munmap(data) }, err
}
