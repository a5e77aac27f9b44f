package publisher

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/store"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

const (
	// The whole is written after wholeEvery increments, and the recent ones reach back further,
	// so that a reader can go from any whole that it fetches to the last increment.
	wholeEvery = 20
	recentKept = 30
	// largeIncrement is the size from which an increment is not worth repeating among the recent ones.
	largeIncrement = 256 << 10
	// putTimeout keeps a stalled upload from holding up the increments after it.
	putTimeout = 15 * time.Second
)

// A stream writes one version's live ranks to a store, as package livelog describes.
type stream struct {
	live  *builder.Live
	base  *loader.Mapping
	every time.Duration

	recent     [][]byte
	sinceWhole int
	wanted     time.Time // when its version was last current or next
	failure    error
}

// openBase maps the version, which then outlasts its path.
func (s *stream) openBase(path string) error {
	dir, err := loader.Open(path, loader.Options{NoForcedGC: true})
	if err == nil {
		s.base = dir.State().Current
		dir.Close()
	}
	return err
}

func (s *stream) next(ctx context.Context) (in *rankfile.Increment, err error) {
	err = s.base.Read(func(f *rankfile.File) (err error) {
		in, err = s.live.Next(ctx, f)
		return err
	})
	return in, err
}

// publish reads the sources and writes what has changed. What a failed call did not write,
// the next one does.
func (s *stream) publish(ctx context.Context, to store.Store, key ed25519.PrivateKey) error {
	in, err := s.next(ctx)
	if err != nil {
		return err
	}
	encode := func(in *rankfile.Increment) []byte {
		in.Every = s.every
		return in.Append(nil, key)
	}
	put := func(ending string, log []byte) error {
		ctx, cancel := context.WithTimeout(ctx, putTimeout+time.Duration(len(log))*time.Microsecond)
		defer cancel()
		if err := to.Put(ctx, in.Base+ending, io.NewSectionReader(bytes.NewReader(log), 0, int64(len(log)))); err != nil {
			return fmt.Errorf("%s: %w", to, err)
		}
		return nil
	}
	last := encode(in)
	if s.recent == nil || len(last) > largeIncrement {
		// Times are whole microseconds, so this increment follows none, and sends readers to the whole.
		in.Since, in.Moves, in.Categories = in.AsOf.Add(-1), nil, nil
		s.recent, s.sinceWhole, last = nil, 0, encode(in)
		if err := put(manifest.LiveWhole, encode(s.live.Whole())); err != nil {
			return err
		}
	}
	s.recent = append(s.recent[max(len(s.recent)+1-recentKept, 0):], last)
	err = cmp.Or(put(manifest.LiveRecent, slices.Concat(s.recent...)), put(manifest.LiveLast, last))
	if s.sinceWhole++; s.sinceWhole > wholeEvery && err == nil {
		if err = put(manifest.LiveWhole, encode(s.live.Whole())); err == nil {
			s.sinceWhole = 0
		}
	}
	return err
}
