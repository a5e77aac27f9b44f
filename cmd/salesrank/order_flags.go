package main

import (
	"context"
	"strings"
	"time"
	_ "time/tzdata" // so that --tz works in an image with no zone files

	"github.com/spf13/pflag"

	"github.com/salesrank/salesrank/internal/build/catalog"
	"github.com/salesrank/salesrank/internal/build/dates"
	"github.com/salesrank/salesrank/internal/build/orders"
	"github.com/salesrank/salesrank/internal/build/table"
)

// orderFlags says how to read orders, and the catalogue that goes with them.
type orderFlags struct {
	catalogFlags
	zone       string
	dateOrder  string
	stateKinds []string
	exclude    []string
	skipBad    int
}

func (f *orderFlags) register(flags *pflag.FlagSet) {
	f.catalogFlags.register(flags)
	flags.StringVar(&f.zone, "tz", "UTC", "read times that have no offset in this `zone`, such as Europe/London")
	flags.StringVar(&f.dateOrder, "date-order", "", "read 01/02/2024 in this `order`: dmy, mdy or ymd (default: as other dates show)")
	flags.StringArrayVar(&f.stateKinds, "state-kind", nil, "`STATE=KIND` makes an order state a sale, a retraction or unpaid (repeatable)")
	flags.StringSliceVar(&f.exclude, "exclude", nil, "leave out these `products`, such as POST,DOT")
	flags.IntVar(&f.skipBad, "skip-bad", 0, "leave out up to `N` bad rows, and list them")
}

// options checks the flags. Columns holds the --column choices.
func (f *orderFlags) options(columns map[string]string) (orders.Options, error) {
	options := orders.Options{Columns: columns, States: map[string]orders.Kind{}, Exclude: f.exclude, SkipBad: f.skipBad}
	var err error
	if options.Zone, err = parseZone(f.zone); err != nil {
		return options, err
	}
	if options.DateOrder, err = dates.ParseOrder(strings.ToLower(f.dateOrder)); err != nil {
		return options, usagef("--date-order: %w", err)
	}
	for _, choice := range f.stateKinds {
		at := strings.LastIndexByte(choice, '=')
		if at <= 0 {
			return options, usagef("--state-kind %q: want STATE=KIND, such as packed=sale", choice)
		}
		if options.States[choice[:at]], err = orders.ParseKind(choice[at+1:]); err != nil {
			return options, usagef("--state-kind: %w", err)
		}
	}
	if f.skipBad < 0 {
		return options, usagef("--skip-bad %d: want a number of rows", f.skipBad)
	}
	if err := table.CheckColumns(columns, orders.Schema(nil)); err != nil {
		return options, usagef("%w", err)
	}
	return options, f.checkCatalog()
}

// parseZone takes a zone's name or a fixed offset. It refuses "Local", under
// which the same orders would rank differently on another machine.
func parseZone(name string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, usagef("--tz %q: want a zone such as Europe/London, or an offset such as +05:30", name)
	}
	return zone, nil
}

// catalogFlags names a catalogue and says how to read it.
type catalogFlags struct {
	catalog        []string
	catalogColumns columnsFlag
}

func (f *catalogFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.catalog, "catalog", nil, "categories, variants and inactive products: a table, or a Shopify, WooCommerce or Magento `export` (repeatable)")
	flags.Var(&f.catalogColumns, "catalog-column", "as --column, for the catalogue")
}

func (f *catalogFlags) checkCatalog() error {
	options := catalog.Options{Columns: f.catalogColumns}
	if err := options.Check(); err != nil {
		return usagef("%w", err)
	}
	return nil
}

// loadCatalog returns nil, which is an empty catalogue, if none was named.
func (f *catalogFlags) loadCatalog(ctx context.Context, titles bool) (*catalog.Catalog, error) {
	return catalog.Load(ctx, f.catalog, catalog.Options{Columns: f.catalogColumns, Titles: titles})
}
