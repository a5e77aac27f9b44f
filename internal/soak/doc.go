// Package soak holds the tests that run publishers, sidecars and clients as
// real processes. The long form is
//
//	go test ./internal/soak -run Soak -v -timeout 2h -publishes 1000
package soak
