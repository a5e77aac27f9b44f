package rankfile

import (
	"errors"
	"io"
)

// ErrNoPatch means that two versions are not related closely enough for a patch.
var ErrNoPatch = errors.New("no patch is possible")

// MakePatch writes a patch that turns old into new.
func MakePatch(w io.Writer, old, new *File) error { return ErrNoPatch }

// ApplyPatch writes the version that a patch makes of old.
func ApplyPatch(w io.Writer, old *File, patch []byte) (version string, err error) {
	return "", ErrNoPatch
}
