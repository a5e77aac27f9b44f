// Package fuzz holds a fuzz target for each parser in salesrank, and nothing to
// import. go test runs their seeds; fuzz/run fuzzes each for as long as you say.
package fuzz
