package memory

import "syscall"

// adviseHuge relies on Go placing large allocations on page boundaries.
func adviseHuge(b []byte) { _ = syscall.Madvise(b, syscall.MADV_HUGEPAGE) }
