package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/sidecar/follower"
	"golang.org/x/sync/errgroup"
)

// Config describes a whole sidecar, for [Run].
type Config struct {
	// Source is a store to copy into Dir. With no Dir it is a rankfile, or a
	// directory of versions that something else fills, and is read where it is.
	Source, Dir string
	// Follow says how to copy.
	Follow follower.Options
	// Once copies the current version and returns, as an init container would.
	Once bool

	// Listen holds the API's addresses, as for [Listen]. AdminListen, if set,
	// offers only the probes and metrics.
	Listen      []string
	AdminListen string
	// Server configures the API. Run sets its Follower and ListError, and gives
	// its Logger to the other parts too.
	Server Options
	// MaxAge, if set, makes a ranking that is older an error.
	MaxAge time.Duration

	// Hide names a file of products to take out of lists and badges, and Filters
	// a file for each filter's name. Changes to them take effect within a poll.
	Hide    string
	Filters map[string]string
	// Encoding is that of those files, if it is not UTF-8, UTF-16 or Windows-1252.
	Encoding string
}

func (c *Config) copies() bool { return c.Dir != "" && !disk.Same(c.Source, c.Dir) }

func (c *Config) check() error {
	switch info, err := os.Stat(c.Source); {
	case c.Dir == "" && strings.Contains(c.Source, "://"):
		return errors.New("a remote store needs --dir DIR, the directory to copy its versions into")
	case c.Dir == "" && c.Once:
		return errors.New("--once needs --dir DIR, the directory to copy the version into")
	case c.MaxAge < 0 || c.Server.HTTPMaxAge < 0:
		return errors.New("--max-age and --http-max-age cannot be negative")
	case len(c.Listen) == 0 && !c.Once:
		return errors.New("--listen is empty: want HOST:PORT or unix:PATH")
	case err == nil && !info.IsDir() && (c.Dir != "" || c.Hide != ""):
		return fmt.Errorf("--dir and --hide need a directory of versions, and %s is one file; put it in one with: salesrank publish %[1]s DIR", c.Source)
	case !c.copies() && len(c.Follow.PublicKeys) > 0:
		return errors.New("--public-key needs a --dir apart from the store: signatures are checked as versions are copied")
	}
	return table.CheckEncoding(c.Encoding)
}

// Run follows a store and answers over HTTP until ctx ends. Once it has started,
// the last good version keeps serving whatever fails.
func Run(ctx context.Context, config Config) (err error) {
	if err := config.check(); err != nil {
		return message.Usage(err)
	}
	p := &pod{Config: config, logger: cmp.Or(config.Server.Logger, slog.New(slog.DiscardHandler))}
	dir := p.Source
	if p.copies() {
		dir, p.Follow.OnChange, p.Follow.Logger = p.Dir, p.refresh, cmp.Or(p.Follow.Logger, p.logger)
		if p.follower, err = follower.New(p.Source, dir, p.Follow); err != nil {
			return err
		}
	}
	if p.Hide != "" { // before any version, so that none is ever served with its recalled products
		err := p.watch(p.Hide, func(ids []string) error {
			defer p.refresh()
			return loader.WriteHidden(dir, ids)
		})
		if err != nil {
			return fmt.Errorf("--hide: %w", err)
		}
	}
	switch {
	case !p.Once:
		return p.serve(ctx, dir)
	case p.follower != nil:
		return p.follower.Sync(ctx)
	}
	return nil
}

// A pod holds the parts of a running sidecar.
type pod struct {
	Config
	logger   *slog.Logger
	follower *follower.Follower // nil if nothing is copied
	ranks    *client.Client     // opened before anything runs that refreshes it
	watchers []*watcher
}

func (p *pod) refresh() {
	if p.ranks != nil {
		_ = p.ranks.Refresh() // the client logs and reports its own faults
	}
}

func (p *pod) watch(path string, apply func([]string) error) error {
	w := &watcher{path: path, encoding: p.Encoding, apply: apply, logger: p.logger}
	p.watchers = append(p.watchers, w)
	return w.load()
}

func (p *pod) listError() (err error) {
	for _, w := range p.watchers {
		err = errors.Join(err, w.failure())
	}
	return err
}

func (p *pod) serve(ctx context.Context, dir string) (err error) {
	const mostOften = 2 * time.Second // to look at local files, which costs next to nothing
	look := min(cmp.Or(p.Follow.Poll, mostOften), mostOften)
	p.ranks, err = client.Open(dir, client.MaxAge(p.MaxAge), client.KeepOpen(cmp.Or(p.Server.History, defaultHistory)), client.Rescan(look), client.Logger(p.logger))
	if err != nil {
		return err
	}
	defer p.ranks.Close()
	p.Server.Follower, p.Server.ListError = p.follower, p.listError
	server, err := New(p.ranks, p.Server)
	if err != nil {
		return err
	}
	defer server.Close()
	for _, name := range slices.Sorted(maps.Keys(p.Filters)) {
		err := p.watch(p.Filters[name], func(ids []string) error {
			server.SetFilter(name, p.ranks.NewFilter(slices.Values(ids)))
			return nil
		})
		if err != nil {
			return fmt.Errorf("--filter %s: %w", name, err)
		}
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	if err := p.startListeners(ctx, group, server); err != nil {
		stop()
		return errors.Join(err, group.Wait())
	}
	if p.follower != nil {
		group.Go(func() error { p.follower.Run(ctx); return nil })
	}
	for _, w := range p.watchers {
		group.Go(func() error { w.run(ctx, look/2); return nil })
	}
	err = group.Wait()
	p.logger.Info("stopped")
	return err
}

func (p *pod) startListeners(ctx context.Context, group *errgroup.Group, server *Server) error {
	start := func(message, address string, serve func(context.Context, net.Listener) error) error {
		ln, err := Listen(address)
		if err != nil {
			return err
		}
		if ln.Addr().Network() == "tcp" {
			address = "http://" + ln.Addr().String()
		}
		p.logger.Info(message, "address", address)
		group.Go(func() error { return serve(ctx, ln) })
		return nil
	}
	for _, address := range p.Listen {
		if err := start("serving", address, server.Serve); err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
	}
	if p.AdminListen != "" {
		if err := start("serving probes and metrics", p.AdminListen, server.ServeAdmin); err != nil {
			return fmt.Errorf("--admin-listen: %w", err)
		}
	}
	return nil
}
