package sidecar

import "unsafe"

// borrow returns b as a string without copying it. fasthttp reuses a request's
// bytes once the handler returns, so the string must not outlive the call.
func borrow(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}
