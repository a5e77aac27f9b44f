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
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
	"github.com/salesrank/salesrank/sidecar/follower"
	"golang.org/x/sync/errgroup"
)

// Config describes a whole sidecar, for [Run].
type Config struct {
	// Source is a store to copy into Dir. With no Dir it is a rankfile, or a
	// directory of versions that something else fills, and is read where it is.
	Source, Dir string
	// Rankings, in place of Source, are several stores. Each is copied into its own
	// folder of Dir, and requests choose one by its name.
	Rankings []Ranking
	// Follow says how to copy. Its Live also says whether live ranks are served.
	Follow follower.Options
	// Once copies the current version and returns, as an init container would.
	Once bool

	// Listen holds the API's addresses, as for [Listen]. AdminListen, if set,
	// offers only the probes and metrics.
	Listen      []string
	AdminListen string
	// Server configures the API. Run sets its Follower, Live, Store and ListError, and gives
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

// A Ranking is one of several that a sidecar serves, such as a marketplace's.
type Ranking struct {
	// Name has letters, digits, hyphens and underscores.
	Name, Source string
	// Filters are offered beside the Config's, and DiskBudget, if set, replaces Follow's.
	Filters    map[string]string
	DiskBudget int64
}

var rankingName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// pods returns a pod for each ranking.
func (c Config) pods() (pods []*pod, err error) {
	if len(c.Rankings) == 0 {
		return []*pod{{Config: c}}, c.check()
	} else if c.Source != "" {
		return nil, errors.New("give a STORE or --ranking, not both")
	}
	for _, r := range c.Rankings {
		if !rankingName.MatchString(r.Name) || r.Source == "" || slices.ContainsFunc(pods, func(p *pod) bool { return strings.EqualFold(p.name, r.Name) }) {
			return nil, fmt.Errorf("--ranking %q: want NAME=STORE, each name once and of letters, digits, - and _", r.Name)
		}
		p := &pod{Config: c, name: r.Name}
		p.Source, p.Filters, p.Follow.DiskBudget = r.Source, map[string]string{}, cmp.Or(r.DiskBudget, c.Follow.DiskBudget)
		maps.Copy(p.Filters, c.Filters)
		maps.Copy(p.Filters, r.Filters)
		if c.Dir != "" {
			p.Dir = filepath.Join(c.Dir, r.Name)
		}
		p.Server.Logger = c.Server.Logger.With("ranking", r.Name)
		p.Follow.Logger = cmp.Or(c.Follow.Logger, c.Server.Logger).With("ranking", r.Name)
		if err := p.check(); err != nil {
			return nil, p.blame(err)
		}
		pods = append(pods, p)
	}
	return pods, nil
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

// Run follows stores and answers over HTTP until ctx ends. Once it has started,
// the last good version keeps serving whatever fails.
func Run(ctx context.Context, config Config) (err error) {
	config.Server.Logger = cmp.Or(config.Server.Logger, slog.New(slog.DiscardHandler))
	pods, err := config.pods()
	if err != nil {
		return message.Usage(err)
	}
	if config.Once {
		for _, p := range pods {
			err = errors.Join(err, p.blame(p.syncOnce(ctx)))
		}
		return err
	}
	servers := newGroup()
	for _, p := range pods {
		defer p.close()
		if err := p.open(servers); err != nil {
			return p.blame(err)
		}
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running, ctx := errgroup.WithContext(ctx)
	if err := config.startListeners(ctx, running, pods[0].server); err != nil {
		stop()
		return errors.Join(err, running.Wait())
	}
	for _, p := range pods {
		p.start(ctx, running)
	}
	err = running.Wait()
	config.Server.Logger.Info("stopped")
	return err
}

func (c *Config) startListeners(ctx context.Context, group *errgroup.Group, server *Server) error {
	start := func(message, address string, serve func(context.Context, net.Listener) error) error {
		ln, err := Listen(address)
		if err != nil {
			return err
		}
		if ln.Addr().Network() == "tcp" {
			address = "http://" + ln.Addr().String()
		}
		c.Server.Logger.Info(message, "address", address)
		group.Go(func() error { return serve(ctx, ln) })
		return nil
	}
	for _, address := range c.Listen {
		if err := start("serving", address, server.Serve); err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
	}
	if c.AdminListen != "" {
		if err := start("serving probes and metrics", c.AdminListen, server.ServeAdmin); err != nil {
			return fmt.Errorf("--admin-listen: %w", err)
		}
	}
	return nil
}
