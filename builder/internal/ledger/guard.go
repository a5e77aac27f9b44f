package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// Fault, if set, may fail each operation on the database's files. It is for tests.
var Fault func(errorfs.Op) error

// A guard turns Pebble's fatal errors into ordinary ones.
//
// When Pebble cannot write its manifest, as on a full disk, it no longer knows what
// is on the disk, and expects the process to end. Instead the guard abandons the
// database: it stops the goroutine that failed, and any other that tries to write. What
// is on the disk is then as after a kill, and the next run opens it afresh.
type guard struct {
	ctx  context.Context // ends when the database is abandoned
	stop context.CancelCauseFunc
}

// A writeError is a failure to write that says nothing of the ledger's health.
type writeError struct{ error }

func (e *writeError) Unwrap() error { return e.error }

func newGuard() *guard {
	g := new(guard)
	g.ctx, g.stop = context.WithCancelCause(context.Background())
	return g
}

func (g *guard) alive() bool { return g.ctx.Err() == nil }

// do calls Pebble on another goroutine, which may never return.
func (g *guard) do(call func() error) error {
	done := make(chan error, 1)
	if g.alive() {
		go func() {
			defer func() {
				if p := recover(); p != nil {
					g.stop(&writeError{fmt.Errorf("%v", p)})
				}
			}()
			done <- call()
		}()
	}
	select {
	case err := <-done:
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			return &writeError{err}
		}
		return err
	case <-g.ctx.Done():
		return context.Cause(g.ctx)
	}
}

// Pebble's log is dropped. What matters in it also comes as an error.
func (*guard) Infof(string, ...any)  {}
func (*guard) Errorf(string, ...any) {}

// Fatalf must not return.
func (g *guard) Fatalf(format string, args ...any) {
	g.stop(&writeError{fmt.Errorf(format, args...)})
	select {}
}

// files returns the file system for Pebble to use.
func (g *guard) files() vfs.FS {
	fault := Fault
	return guardedFS{guard: g, FS: errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && !g.alive() {
			select {}
		} else if fault != nil {
			return fault(op)
		}
		return nil
	}))}
}

type guardedFS struct {
	vfs.FS
	guard *guard
}

// Lock leaves locking to the ledger.
func (guardedFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (f guardedFS) OpenDir(name string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return guardedDir{dir, f.guard}, nil
}

type guardedDir struct {
	vfs.File
	guard *guard
}

// Sync does not return an error, at which Pebble would panic on a goroutine of its own.
func (d guardedDir) Sync() error {
	if err := d.File.Sync(); err != nil {
		d.guard.Fatalf("%w", err)
	}
	return nil
}
