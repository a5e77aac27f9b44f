// Package contract holds the tests that keep salesrank's promises: which
// package may import which, and that no released name goes away or changes.
package contract
