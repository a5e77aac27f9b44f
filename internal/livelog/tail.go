package livelog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/manifest"
)

// A Tail reads a local log as it grows, and from its start again if it is replaced.
type Tail struct {
	Path string
	// Sound is how many bytes have been read and found whole.
	Sound int64

	seen fs.FileInfo
	mark []byte // the last of those bytes, which are a checksum
	err  error  // of the last read
}

// Read adds what is new to a chain. An error stays until the file changes. For an increment
// that is still being written it wraps io.ErrUnexpectedEOF.
func (t *Tail) Read(c *Chain) error {
	info, err := os.Stat(t.Path)
	if err != nil {
		*t = Tail{Path: t.Path}
		return err
	} else if disk.Unchanged(t.seen, info) {
		return t.err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", t.Path)
	}
	log, err := t.readFrom(t.Sound - int64(len(t.mark)))
	log, continued := bytes.CutPrefix(log, t.mark)
	if err == nil && !continued {
		t.Sound, t.mark = 0, nil
		log, err = t.readFrom(0)
	}
	if err != nil {
		return err
	}
	sound, gap, err := c.Add(log)
	if sound > 0 {
		t.Sound, t.mark = t.Sound+int64(sound), slices.Clone(log[sound-8:sound])
	}
	if gap && err == nil {
		err = ErrGap
	}
	t.seen, t.err = info, c.blame(manifest.LiveWhole, err)
	return t.err
}

func (t *Tail) readFrom(offset int64) ([]byte, error) {
	f, err := os.Open(t.Path)
	if err != nil {
		return nil, err
	}
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return ReadAll(f, nil)
}
