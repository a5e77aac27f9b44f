package main

import (
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/memory"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/sidecar"
)

func init() { commands = append(commands, newServeCommand) }

type serveFlags struct {
	config                     sidecar.Config
	follow                     followFlags
	filters, rankings, budgets []string
	cache                      byteSize
	logFormat                  string
	logLevel                   string
}

func newServeCommand() *cobra.Command {
	f := serveFlags{cache: 32 << 20}
	cmd := &cobra.Command{
		Use:     "serve {STORE --dir DIR | SOURCE | --ranking NAME=STORE... --dir DIR}",
		GroupID: groupShip,
		Short:   "Follow a store and answer over HTTP",
		Long: `Serve copies each version from STORE into DIR, where Go clients read it, and
answers the HTTP API and the page from there. Whatever fails, the last good
version keeps serving.

Without --dir it copies nothing, and follows SOURCE where it is: a rankfile, or
a directory of versions that something else fills.

With --ranking it serves several stores, each from DIR/NAME, and requests say
ranking=NAME. --filter NAME/FILTER=FILE is for that ranking alone.

--hide and --filter name files of product ids, one on each line, or tables with
a product column. A change to one takes effect within a poll.`,
		Example: `  salesrank serve shop.rank
  salesrank serve s3://ranks/shop --dir /var/lib/salesrank --admin-listen :7412
  salesrank serve s3://ranks/shop --dir /var/lib/salesrank --once
  salesrank serve ranks/ --listen unix:/run/salesrank.sock --hide recalled.txt --filter in-stock=stock.csv
  salesrank serve --ranking uk=s3://ranks/uk --ranking de=s3://ranks/de --dir /var/lib/salesrank`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && len(f.rankings) == 0 {
				return message.Usagef("name a STORE to serve, or several with --ranking NAME=STORE")
			}
			return f.run(cmd, strings.Join(args, ""))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config.Dir, "dir", "", "copy versions into this `directory`")
	flags.StringArrayVar(&f.rankings, "ranking", nil, "serve a store to requests that say ranking=NAME, given as `NAME=STORE`; may be repeated")
	flags.StringArrayVar(&f.budgets, "ranking-budget", nil, "one ranking's own --disk-budget, given as `NAME=SIZE`; may be repeated")
	flags.BoolVar(&f.config.Once, "once", false, "fetch the current version and exit, as an init container would")
	flags.StringSliceVar(&f.config.Listen, "listen", []string{"127.0.0.1:7411"}, "HOST:PORT or unix:PATH `address` of the API; may be repeated")
	flags.StringVar(&f.config.AdminListen, "admin-listen", "", "also offer /healthz, /readyz and /metrics, and nothing else, at this `address`")
	flags.StringVar(&f.config.Hide, "hide", "", "take the products in this `file` out of lists and badges, for the directory's Go clients too")
	flags.StringArrayVar(&f.filters, "filter", nil, "offer a file's products to requests as filter=NAME, given as `NAME=FILE`; may be repeated")
	flags.DurationVar(&f.config.MaxAge, "max-age", 0, "answer 503 once the ranking is older than this (default: never)")
	flags.Var(&f.cache, "page-cache", "memory for rendered ranking pages; 0 for none")
	flags.DurationVar(&f.config.Server.HTTPMaxAge, "http-max-age", 0, "let HTTP caches reuse an answer for this long without asking")
	flags.IntVar(&f.config.Server.History, "history", 24, "most retained `versions` to keep open and plot")
	flags.StringVar(&f.logFormat, "log-format", "text", "text or json")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
	registerEncoding(flags, &f.config.Encoding)
	f.follow.register(flags)
	return cmd
}

func (f *serveFlags) logger(cmd *cobra.Command) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, message.Usagef("--log-level is %q: want debug, info, warn or error", f.logLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch f.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
	}
	return nil, message.Usagef("--log-format is %q: want text or json", f.logFormat)
}

func (f *serveFlags) run(cmd *cobra.Command, source string) (err error) {
	c := &f.config
	c.Source, c.Server.PageCache, c.Filters = source, new(int64(f.cache)), map[string]string{}
	if c.Server.History < 1 {
		return message.Usagef("--history is %d: want 1 or more", c.Server.History)
	}
	if err := f.parseNamed(); err != nil {
		return err
	}
	if c.Server.Logger, err = f.logger(cmd); err != nil {
		return err
	}
	if c.Follow, err = f.follow.options(c.Server.Logger); err != nil {
		return err
	}
	if c.Follow.Live { // each instant leaves some garbage, and Go would let it double the heap
		memory.LimitGarbage(40 << 20)
	}
	return sidecar.Run(cmd.Context(), *c)
}

// parseNamed reads the flags that are given as NAME=VALUE.
func (f *serveFlags) parseNamed() error {
	c := &f.config
	for _, ranking := range f.rankings {
		name, store, _ := strings.Cut(ranking, "=")
		c.Rankings = append(c.Rankings, sidecar.Ranking{Name: name, Source: store, Filters: map[string]string{}})
	}
	index := func(name string) int {
		return slices.IndexFunc(c.Rankings, func(r sidecar.Ranking) bool { return r.Name == name })
	}
	for _, budget := range f.budgets {
		var size byteSize
		name, text, _ := strings.Cut(budget, "=")
		if index(name) < 0 || size.Set(text) != nil {
			return message.Usagef("--ranking-budget %q: want the NAME of a --ranking, = and a size such as 6GB", budget)
		}
		c.Rankings[index(name)].DiskBudget = int64(size)
	}
	for _, filter := range f.filters {
		name, file, _ := strings.Cut(filter, "=")
		filters := c.Filters
		if ranking, own, ok := strings.Cut(name, "/"); ok && len(c.Rankings) > 0 {
			if index(ranking) < 0 {
				return message.Usagef("--filter %q: there is no --ranking %s", filter, ranking)
			}
			filters, name = c.Rankings[index(ranking)].Filters, own
		}
		if name == "" || file == "" || filters[name] != "" {
			return message.Usagef("--filter %q: want NAME=FILE, and each name once", filter)
		}
		filters[name] = file
	}
	return nil
}
