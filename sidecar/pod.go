package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/sidecar/follower"
	"github.com/salesrank/salesrank/sidecar/history"
)

// A pod holds the parts that serve one ranking.
type pod struct {
	Config
	name     string             // "" if it is the only one
	follower *follower.Follower // nil if nothing is copied
	ranks    *client.Client     // opened before anything runs that refreshes it
	server   *Server
	watchers []*watcher

	mu                  sync.Mutex
	hiddenHere, byStore []string
}

func (p *pod) blame(err error) error {
	if err == nil || p.name == "" {
		return err
	}
	return fmt.Errorf("ranking %s: %w", p.name, err)
}

// directory returns the one that is served.
func (p *pod) directory() string { return cmp.Or(p.Dir, p.Source) }

// lookEvery is how often local files are looked at, which costs next to nothing.
func (p *pod) lookEvery() time.Duration {
	const mostOften = 2 * time.Second
	return min(cmp.Or(p.Follow.Poll, mostOften), mostOften)
}

func (p *pod) newFollower() (err error) {
	if p.copies() {
		p.Follow.Logger = cmp.Or(p.Follow.Logger, p.Server.Logger)
		p.follower, err = follower.New(p.Source, p.Dir, p.Follow)
	}
	return err
}

func (p *pod) syncOnce(ctx context.Context) error {
	if err := p.newFollower(); err != nil {
		return err
	}
	if p.Hide != "" {
		if err := p.watch(p.Hide, func(ids []string) error { return loader.WriteHidden(p.directory(), ids) }).load(); err != nil {
			return fmt.Errorf("--hide: %w", err)
		}
	}
	if p.follower == nil {
		return nil
	}
	return p.follower.Sync(ctx)
}

func (p *pod) open(servers *group) (err error) {
	p.Follow.OnChange = func() { _ = p.ranks.Refresh() } // the client logs and reports its own faults
	p.Follow.OnHide = func(ids []string) { p.hide(&p.byStore, ids) }
	if err := p.newFollower(); err != nil {
		return err
	}
	var hourlyOnly client.Option
	if p.Server.Live = p.Follow.Live; !p.Follow.Live {
		hourlyOnly = client.NoLive()
	}
	p.ranks, err = client.Open(p.directory(), hourlyOnly, client.MaxAge(p.MaxAge), client.KeepOpen(cmp.Or(p.Server.History, defaultHistory)),
		client.Rescan(p.lookEvery()), client.Logger(p.Server.Logger))
	if err != nil {
		return err
	}
	if err := p.watchHidden(); err != nil { // before serving, so that no recalled product is ever shown
		return fmt.Errorf("--hide: %w", err)
	}
	if _, err := manifest.Read(p.Source); err == nil || strings.Contains(p.Source, "://") || p.copies() && errors.Is(err, fs.ErrNotExist) {
		if p.Server.Store, err = history.Open(p.Source, p.Follow.PublicKeys...); err != nil {
			return err
		}
	}
	p.Server.Follower, p.Server.ListError = p.follower, p.listError
	if p.server, err = servers.add(p.name, p.ranks, p.Server); err != nil {
		return err
	}
	for name, path := range p.Filters {
		w := p.watch(path, func(ids []string) error {
			p.server.SetFilter(name, p.ranks.NewFilter(slices.Values(ids)))
			return nil
		})
		p.server.unreadFilters[name] = w.failure
		if err := w.load(); errors.Is(err, fs.ErrNotExist) {
			w.report(err)
		} else if err != nil {
			return fmt.Errorf("--filter %s: %w", name, err)
		}
	}
	return nil
}

// watchHidden hides products in this process first, and then for the directory's other
// clients. If only the second fails, as on a full disk, the sidecar goes on and tries again.
func (p *pod) watchHidden() error {
	if p.Hide == "" {
		return nil
	}
	read := false
	w := p.watch(p.Hide, func(ids []string) error {
		read = true
		p.hide(&p.hiddenHere, ids)
		defer p.Follow.OnChange()
		return loader.WriteHidden(p.directory(), ids)
	})
	err := w.load()
	if !read {
		return err
	}
	w.report(err)
	return nil
}

// hide replaces one of the two sets that are hidden in memory.
func (p *pod) hide(set *[]string, ids []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*set = ids
	_ = p.ranks.Hide(slices.Concat(p.hiddenHere, p.byStore)) // as for Refresh
}

func (p *pod) watch(path string, apply func([]string) error) *watcher {
	w := &watcher{path: path, encoding: p.Encoding, apply: apply, logger: p.Server.Logger}
	p.watchers = append(p.watchers, w)
	return w
}

func (p *pod) listError() (err error) {
	for _, w := range p.watchers {
		err = errors.Join(err, w.failure())
	}
	return err
}

func (p *pod) start(ctx context.Context, running *errgroup.Group) {
	if p.follower != nil {
		running.Go(func() error { p.follower.Run(ctx); return nil })
	}
	for _, w := range p.watchers {
		running.Go(func() error { w.run(ctx, p.lookEvery()/2); return nil })
	}
}

func (p *pod) close() {
	if p.server != nil {
		p.server.Close()
	}
	if p.ranks != nil {
		_ = p.ranks.Close()
	}
}
