package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/idlist"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/sidecar"
	"github.com/salesrank/salesrank/sidecar/follower"
)

func init() { commands = append(commands, newServeCommand) }

type serveFlags struct {
	follow      followFlags
	dir         string
	once        bool
	listen      []string
	adminListen string
	hide        string
	filters     []string
	maxAge      time.Duration
	cache       byteSize
	httpMaxAge  time.Duration
	history     int
	logFormat   string
	logLevel    string
}

func newServeCommand() *cobra.Command {
	f := serveFlags{cache: 32 << 20}
	cmd := &cobra.Command{
		Use:     "serve {STORE --dir DIR | SOURCE}",
		GroupID: groupShip,
		Short:   "Follow a store and answer over HTTP",
		Long: `Serve copies each version from STORE into DIR, where Go clients read it, and
answers the HTTP API and the page from there. Whatever fails, the last good
version keeps serving.

Without --dir it copies nothing, and follows SOURCE where it is: a rankfile, or
a directory of versions that something else fills.

--hide and --filter name files of product ids, one on each line, or tables with
a product column. A change to one takes effect within a poll.`,
		Example: `  salesrank serve shop.rank
  salesrank serve s3://ranks/shop --dir /var/lib/salesrank --admin-listen :7412
  salesrank serve s3://ranks/shop --dir /var/lib/salesrank --once
  salesrank serve ranks/ --listen unix:/run/salesrank.sock --hide recalled.txt --filter in-stock=stock.csv`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.dir, "dir", "", "copy versions into this `directory`")
	flags.BoolVar(&f.once, "once", false, "fetch the current version and exit, as an init container would")
	flags.StringSliceVar(&f.listen, "listen", []string{"127.0.0.1:7411"}, "HOST:PORT or unix:PATH `address` of the API; may be repeated")
	flags.StringVar(&f.adminListen, "admin-listen", "", "also offer /healthz, /readyz and /metrics, and nothing else, at this `address`")
	flags.StringVar(&f.hide, "hide", "", "take the products in this `file` out of lists and badges, for the directory's Go clients too")
	flags.StringArrayVar(&f.filters, "filter", nil, "offer a file's products to requests as filter=NAME, given as `NAME=FILE`; may be repeated")
	flags.DurationVar(&f.maxAge, "max-age", 0, "answer 503 once the ranking is older than this (default: never)")
	flags.Var(&f.cache, "page-cache", "memory for rendered ranking pages; 0 for none")
	flags.DurationVar(&f.httpMaxAge, "http-max-age", 0, "let HTTP caches reuse an answer for this long without asking")
	flags.IntVar(&f.history, "history", 24, "most retained `versions` to keep open and plot")
	flags.StringVar(&f.logFormat, "log-format", "text", "text or json")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
	f.follow.register(flags)
	return cmd
}

func (f *serveFlags) check(source string) error {
	switch {
	case f.dir == "" && strings.Contains(source, "://"):
		return usagef("a remote store needs --dir DIR, the directory to copy its versions into")
	case f.dir == "" && f.once:
		return usagef("--once needs --dir DIR, the directory to copy the version into")
	case f.maxAge < 0 || f.httpMaxAge < 0:
		return usagef("--max-age and --http-max-age cannot be negative")
	case f.history < 1:
		return usagef("--history is %d: want 1 or more", f.history)
	case len(f.listen) == 0:
		return usagef("--listen is empty: want HOST:PORT or unix:PATH")
	}
	names := map[string]bool{}
	for _, filter := range f.filters {
		name, file, _ := strings.Cut(filter, "=")
		if name == "" || file == "" || names[name] {
			return usagef("--filter %q: want NAME=FILE, and each name once", filter)
		}
		names[name] = true
	}
	if info, err := os.Stat(source); err == nil && !info.IsDir() && (f.dir != "" || f.hide != "") {
		return usagef("--dir and --hide need a directory of versions, and %s is one file; put it in one with: salesrank publish %[1]s DIR", source)
	}
	return nil
}

func (f *serveFlags) logger(cmd *cobra.Command) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, usagef("--log-level is %q: want debug, info, warn or error", f.logLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch f.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
	}
	return nil, usagef("--log-format is %q: want text or json", f.logFormat)
}

func (f *serveFlags) run(cmd *cobra.Command, source string) error {
	if err := f.check(source); err != nil {
		return err
	}
	logger, err := f.logger(cmd)
	if err != nil {
		return err
	}
	following, err := f.follow.options(logger)
	if err != nil {
		return err
	}

	var (
		ranks    *client.Client // opened before anything runs that refreshes it
		copier   *follower.Follower
		watchers []*idlist.Watcher
	)
	refresh := func() {
		if ranks != nil {
			_ = ranks.Refresh() // the client logs and reports its own faults
		}
	}
	watch := func(path string, apply func([]string) error) error {
		w := &idlist.Watcher{Path: path, Apply: apply, Logger: logger}
		watchers = append(watchers, w)
		return w.Load()
	}

	dir := source
	if f.dir != "" && !disk.Same(source, f.dir) {
		dir, following.OnChange = f.dir, refresh
		if copier, err = follower.New(source, dir, following); err != nil {
			return err
		}
	} else if len(following.PublicKeys) > 0 {
		return usagef("--public-key needs a --dir apart from the store: signatures are checked as versions are copied")
	}
	if f.hide != "" { // before any version, so that none is ever served with its recalled products
		err := watch(f.hide, func(ids []string) error {
			defer refresh()
			return loader.WriteHidden(dir, ids)
		})
		if err != nil {
			return fmt.Errorf("--hide: %w", err)
		}
	}
	if f.once {
		if copier == nil {
			return nil
		}
		return copier.Sync(cmd.Context())
	}

	look := min(following.Poll, 2*time.Second) // at local files, which costs next to nothing
	ranks, err = client.Open(dir, client.MaxAge(f.maxAge), client.KeepOpen(f.history), client.Rescan(look), client.Logger(logger))
	if err != nil {
		return err
	}
	defer ranks.Close()
	options := sidecar.Options{
		Logger: logger, PageCache: new(int64(f.cache)), HTTPMaxAge: f.httpMaxAge, History: f.history, Follower: copier,
		ListError: func() (err error) {
			for _, w := range watchers {
				err = errors.Join(err, w.Err())
			}
			return err
		},
	}
	server, err := sidecar.New(ranks, options)
	if err != nil {
		return err
	}
	defer server.Close()
	for _, filter := range f.filters {
		name, file, _ := strings.Cut(filter, "=")
		err := watch(file, func(ids []string) error {
			server.SetFilter(name, ranks.NewFilter(slices.Values(ids)))
			return nil
		})
		if err != nil {
			return fmt.Errorf("--filter %s: %w", name, err)
		}
	}

	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	if err := f.startListeners(ctx, group, server, logger); err != nil {
		stop()
		return errors.Join(err, group.Wait())
	}
	if copier != nil {
		group.Go(func() error { copier.Run(ctx); return nil })
	}
	for _, w := range watchers {
		group.Go(func() error { w.Run(ctx, look/2); return nil })
	}
	err = group.Wait()
	logger.Info("stopped")
	return err
}

func (f *serveFlags) startListeners(ctx context.Context, group *errgroup.Group, server *sidecar.Server, logger *slog.Logger) error {
	start := func(message, address string, serve func(context.Context, net.Listener) error) error {
		ln, err := sidecar.Listen(address)
		if err != nil {
			return err
		}
		if ln.Addr().Network() == "tcp" {
			address = "http://" + ln.Addr().String()
		}
		logger.Info(message, "address", address)
		group.Go(func() error { return serve(ctx, ln) })
		return nil
	}
	for _, address := range f.listen {
		if err := start("serving", address, server.Serve); err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
	}
	if f.adminListen != "" {
		if err := start("serving probes and metrics", f.adminListen, server.ServeAdmin); err != nil {
			return fmt.Errorf("--admin-listen: %w", err)
		}
	}
	return nil
}
