package client

import (
	"time"

	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

// Snapshot is one version of the ranking, less the products that were hidden
// when it was taken. It never changes, and stays valid for as long as it is
// referenced, across swaps and [Client.Close]. Nothing that it returns points
// into the file.
//
// If the file is damaged under it, its methods return [ErrCorrupt].
type Snapshot struct {
	mapping *loader.Mapping
	hidden  *hiddenSet // nil if none
	without *members   // of hidden
	only    *members   // of the filter; nil if none
	tag     string
	// hidesFamilies says that an id may be hidden through its parent or a sibling.
	hidesFamilies bool
}

func newSnapshot(m *loader.Mapping, hidden *hiddenSet) (*Snapshot, error) {
	s := &Snapshot{mapping: m, hidden: hidden, tag: m.Version()}
	if hidden != nil {
		var err error
		if s.without, err = hidden.set.in(m); err != nil {
			return nil, err
		}
		if err = m.Read(func(f *rankfile.File) error { s.hidesFamilies = f.HasVariants(); return nil }); err != nil {
			return nil, err
		}
		s.tag += ".h" + hidden.set.tag
	}
	return s, nil
}

// Version returns the version's name, such as "20261225T210000Z-1a2b3c4d".
func (s *Snapshot) Version() string { return s.mapping.Version() }

// Tag returns the version together with digests of the hidden set and the
// filter. Snapshots with one tag give the same answers, in any process, so it
// is what a cache key or an ETag should hold. It has only letters, digits, dots
// and hyphens.
func (s *Snapshot) Tag() string { return s.tag }

// AsOf returns the time up to which sales were counted.
func (s *Snapshot) AsOf() time.Time { return s.mapping.Header().AsOf }

// Name returns the ranking's name, such as a marketplace, or "".
func (s *Snapshot) Name() string { return s.mapping.Header().Name }

// Previous returns the version that previous ranks refer to, or "".
func (s *Snapshot) Previous() string { return s.mapping.Header().Previous }

// Rules says how sales were scored, or is "" for lists made elsewhere.
func (s *Snapshot) Rules() string { return s.mapping.Header().Rules }

// Len returns the number of ranked products, hidden ones included.
func (s *Snapshot) Len() int { return s.mapping.Len() }
