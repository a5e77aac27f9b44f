//go:build !linux

package main

import (
	"errors"
	"runtime"
	"syscall"
)

var errNeedsLinux = errors.New("this measurement needs Linux")

func dieWithParent() *syscall.SysProcAttr          { return nil }
func ownMemory(int) int64                          { return 0 }
func mapFile(string) ([]byte, func() error, error) { return nil, nil, errNeedsLinux }
func evict(string) error                           { return errNeedsLinux }
func processor() string                            { return runtime.GOARCH }
func proportionalMemory(int) (int64, error)        { return 0, errNeedsLinux }
func hugeMapped() (int64, error)                   { return 0, errNeedsLinux }

func syncDisks() {}
