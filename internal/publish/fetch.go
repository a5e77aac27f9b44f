package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/store"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

// errLost reports that the store's copy of a listed version is missing or damaged.
var errLost = errors.New("the store's copy is unusable")

// Previous returns the path of a copy of the newest good version with an as-of
// time before asOf, or "" if there is none. The copy lasts until the next
// successful Publish.
func (p *Publisher) Previous(ctx context.Context, asOf time.Time) (string, error) {
	c, err := p.begin(ctx)
	if err != nil {
		return "", err
	}
	earlier := slices.DeleteFunc(c.Versions, func(v manifest.Version) bool { return !manifest.AsOf(v.ID).Before(asOf) })
	slices.SortStableFunc(earlier, func(a, b manifest.Version) int { return manifest.AsOf(a.ID).Compare(manifest.AsOf(b.ID)) })
	old, err := p.openNewestGood(ctx, earlier)
	if old == nil {
		return "", err
	}
	defer old.Close()
	return p.localPath(old.Version())
}

// openNewestGood maps the last of the versions that is neither withdrawn nor
// lost. It returns nil if there is none.
func (p *Publisher) openNewestGood(ctx context.Context, versions []manifest.Version) (*loader.Mapping, error) {
	for _, v := range slices.Backward(versions) {
		if v.Withdrawn {
			continue
		}
		m, err := p.open(ctx, v)
		if !errors.Is(err, errLost) {
			return m, err
		}
		p.warn("going back one more version", err)
	}
	return nil, nil
}

// localPath is where a version is read: in place, or else in scratch.
func (p *Publisher) localPath(version string) (string, error) {
	if dir, ok := p.Store.(*store.Dir); ok {
		return dir.Join(manifest.RankName(version)), nil
	}
	return p.ScratchPath(manifest.RankName(version))
}

// open maps a listed version, downloading it first if need be.
func (p *Publisher) open(ctx context.Context, v manifest.Version) (*loader.Mapping, error) {
	path, err := p.localPath(v.ID)
	if err != nil {
		return nil, err
	}
	_, inPlace := p.Store.(*store.Dir)
	if _, missing := os.Stat(path); missing != nil && !inPlace {
		if err = p.download(ctx, v); errors.Is(err, rankfile.ErrCorrupt) { // perhaps only on the way
			err = p.download(ctx, v)
		}
	}
	var m *loader.Mapping
	if err == nil {
		m, err = loader.Map(path)
	}
	if err == nil && m.Version() != v.ID {
		err = fmt.Errorf("%w: it holds %s", rankfile.ErrCorrupt, m.Version())
		m.Close()
	}
	switch {
	case errors.Is(err, rankfile.ErrCorrupt), errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("version %s: %w: %w", v.ID, errLost, err)
	case err != nil:
		return nil, fmt.Errorf("%s: reading version %s: %w", p.Store, v.ID, err)
	}
	return m, nil
}

func (p *Publisher) download(ctx context.Context, v manifest.Version) error {
	body, err := p.Store.Get(ctx, manifest.RankName(v.ID), 0)
	if err != nil {
		return err
	}
	defer body.Close()
	out, err := p.scratch.create(manifest.RankName(v.ID))
	if err != nil {
		return err
	}
	got, err := manifest.Sum(io.TeeReader(io.LimitReader(body, v.Size+1), out))
	if err = errors.Join(err, out.Close()); err == nil && got != v.Content {
		err = fmt.Errorf("%w: it does not have the manifest's size and SHA-256", rankfile.ErrCorrupt)
	}
	if err != nil {
		_ = os.Remove(out.Name())
	}
	return err
}
