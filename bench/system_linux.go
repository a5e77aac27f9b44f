package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// ownMemory returns the anonymous memory that a process has resident, or 0 if it has ended.
func ownMemory(pid int) (kB int64) {
	value, _ := procField(fmt.Sprintf("/proc/%d/status", pid), "RssAnon")
	_, _ = fmt.Sscan(value, &kB)
	return kB << 10
}

// mapFile maps a file as the loader does.
func mapFile(path string) (data []byte, unmap func() error, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if data, err = unix.Mmap(int(f.Fd()), 0, int(fileSize(path)), unix.PROT_READ, unix.MAP_SHARED); err != nil {
		return nil, nil, err
	}
	_ = unix.Madvise(data, unix.MADV_HUGEPAGE) // hugeMapped tells what came of it
	return data, func() error { return unix.Munmap(data) }, unix.Madvise(data, unix.MADV_POPULATE_READ)
}

// evict drops a file from the page cache, and fails if much of it stays.
func evict(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := errors.Join(f.Sync(), unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)); err != nil {
		return err
	}
	data, err := unix.Mmap(int(f.Fd()), 0, int(fileSize(path)), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(data) }()
	pages := make([]byte, len(data)/os.Getpagesize()+1)
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), uintptr(unsafe.Pointer(&pages[0]))); errno != 0 {
		return errno
	}
	cached := 0
	for _, page := range pages {
		cached += int(page & 1)
	}
	if cached > len(pages)/2 {
		return fmt.Errorf("%s stays in the page cache: end the processes that map it, and keep -work on a disk, not tmpfs", path)
	}
	return nil
}

// procField returns the value of the first "name: value" line of a file.
func procField(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

func processor() string {
	name, err := procField("/proc/cpuinfo", "model name")
	if err != nil {
		return "unknown processor"
	}
	return name
}

func smapsBytes(process, name string) (kB int64, err error) {
	value, err := procField("/proc/"+process+"/smaps_rollup", name)
	if err == nil {
		_, err = fmt.Sscan(value, &kB)
	}
	return kB << 10, err
}

// proportionalMemory returns a process's PSS, in which a page that n processes
// map counts for 1/n.
func proportionalMemory(pid int) (int64, error) { return smapsBytes(fmt.Sprint(pid), "Pss") }

// hugeMapped returns the bytes of files that this process maps with huge pages.
func hugeMapped() (int64, error) { return smapsBytes("self", "FilePmdMapped") }

func syncDisks() { unix.Sync() }
