// Package publisher changes what a store serves: it publishes a rankfile past the
// gates, signs, rolls back and prunes. [Publisher.Run] ranks the orders first, and
// [Publisher.Hourly] does so every hour.
//
// Every change reads the manifest, uploads what it needs and ends in one
// compare-and-swap. Until that swap, followers see nothing of it.
package publisher

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/store"
)

// DefaultKeep is a day of hourly versions.
const DefaultKeep = 24

// ErrConflict is the error of a change that lost a race with another publisher's.
var ErrConflict = store.ErrConflict

// Config holds what stays the same from one change to the next. The zero value is valid.
type Config struct {
	// Key signs each manifest, if it is set.
	Key ed25519.PrivateKey
	// ChangeKey accepts a manifest that Key did not sign, to start, rotate or
	// stop signing.
	ChangeKey bool
	// SequenceAbove makes the manifest's sequence number exceed this one. It is for
	// sidecars that have seen a higher number than the store has, and so ignore it.
	SequenceAbove int64
	// Keep is how many of the newest versions pruning leaves, besides the
	// current and the next one. Zero means DefaultKeep.
	Keep int
	// KeepDays is for how many days, beside today, pruning also leaves the day's first
	// version, from which a product's history is read.
	KeepDays int
	// Logger receives what went wrong without stopping a change. It may be nil.
	Logger *slog.Logger
}

// A Publisher changes one store. It is not safe for concurrent use, but any
// number of Publishers may share a store.
type Publisher struct {
	store   store.Store
	config  Config
	scratch scratch
}

// Open returns a publisher for a directory or for an s3:// or gs:// bucket. Neither is
// touched until the first change.
func Open(location string, config Config) (*Publisher, error) {
	if config.Keep < 0 || config.Keep > manifest.MaxRetained {
		return nil, message.Usagef("--keep %d: it must be from 1 to %d", config.Keep, manifest.MaxRetained)
	}
	if config.KeepDays < 0 || config.KeepDays+cmp.Or(config.Keep, DefaultKeep) > manifest.MaxRetained {
		return nil, message.Usagef("--keep-days %d: it must be from 0, and with --keep at most %d", config.KeepDays, manifest.MaxRetained)
	}
	if config.SequenceAbove < 0 || config.SequenceAbove > manifest.MaxSequence/2 {
		return nil, message.Usagef("--sequence-above %d: give the number that a sidecar says it has seen", config.SequenceAbove)
	}
	s, err := store.Open(location)
	if err != nil {
		return nil, message.Usage(err)
	}
	return &Publisher{store: s, config: config}, nil
}

// Status says what a store serves.
type Status struct {
	Current string
	// Pinned says that later versions are stored but not served.
	Pinned bool
	// Next, if there is one, becomes current at ActivateAt.
	Next       string
	ActivateAt time.Time
}

func (c *change) status() Status { return Status{c.Current, c.Pinned, c.Next, c.ActivateAt} }

// Close removes the scratch files.
func (p *Publisher) Close() error { return p.scratch.close() }

func (p *Publisher) warn(message string, err error) {
	if p.config.Logger != nil {
		p.config.Logger.Warn(message, "error", err)
	}
}

// change is a manifest being edited, and the tag of the one that it replaces.
type change struct {
	*manifest.Manifest
	tag    store.Tag
	resign bool // the signer changes, so it is worth writing even unedited
}

// begin reads the manifest. It refuses one that another key signed: signing it
// would vouch for whatever it says, and dropping a signature would strand
// every follower that has the key.
func (p *Publisher) begin(ctx context.Context) (*change, error) {
	if dir, ok := p.store.(*store.Dir); ok {
		// A change there would make the real store's manifest look stale.
		if _, err := os.Stat(dir.Join(disk.FollowerLock)); err == nil {
			return nil, fmt.Errorf("%s is a sidecar's copy; name the store that it follows, or delete its %s if no sidecar uses it", dir, disk.FollowerLock)
		}
	}
	data, tag, err := p.store.Newest(ctx, manifest.FileName, "")
	if errors.Is(err, fs.ErrNotExist) {
		return &change{Manifest: new(manifest.Manifest)}, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", p.store, err)
	}
	m, err := manifest.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w (to start the store afresh, delete its %s)", p.store, err, manifest.FileName)
	}
	m.Settle(time.Now())
	c := &change{Manifest: m, tag: tag, resign: manifest.IsSigned(data)}
	if p.config.Key != nil {
		_, err := manifest.Decode(data, p.config.Key.Public().(ed25519.PublicKey))
		c.resign = err != nil
	}
	switch {
	case !c.resign || p.config.ChangeKey:
		return c, nil
	case p.config.Key == nil:
		return nil, fmt.Errorf("%s is signed; give its key with --key, or stop signing with --change-key", p.store)
	}
	return nil, fmt.Errorf("%s was not last signed with this key; check what 'salesrank versions' lists, then start using the key with --change-key", p.store)
}

// commit swaps the manifest in. Its sequence number is at least the time in
// milliseconds, so that it still rises if a store is wiped or replaced.
func (p *Publisher) commit(ctx context.Context, c *change) error {
	if s, ok := p.store.(interface{ CheckConditions(context.Context) error }); ok {
		if err := s.CheckConditions(ctx); errors.Is(err, store.ErrUnconditional) { // any other fault will show below
			p.warn("this store is unsafe for more than one publisher", err)
		}
	}
	c.Sequence = max(c.Sequence+1, p.config.SequenceAbove+1, time.Now().UnixMilli())
	data, err := c.Encode(p.config.Key)
	if err != nil {
		return err
	}
	if err = p.store.SwapManifest(ctx, data, c.tag); err == nil {
		return nil
	}
	// The swap may have happened and only its answer been lost.
	if now, _, readErr := p.store.Newest(ctx, manifest.FileName, ""); readErr == nil && bytes.Equal(now, data) {
		p.warn("the manifest was written despite an error", err)
		return nil
	}
	return fmt.Errorf("%s: %w", p.store, err)
}

// newestGood returns the last version published that no rollback has withdrawn.
func newestGood(versions []manifest.Version) (manifest.Version, bool) {
	for i := len(versions) - 1; i >= 0; i-- {
		if !versions[i].Withdrawn {
			return versions[i], true
		}
	}
	return manifest.Version{}, false
}
