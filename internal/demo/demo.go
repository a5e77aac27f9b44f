// Package demo runs a generated shop through the path that a real one takes:
// each hour's orders are ranked with a ledger, published to a store, fetched by
// a follower and swapped in by a client. One helmet sells better every hour.
package demo

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/workload"
	"github.com/salesrank/salesrank/publisher"
	"github.com/salesrank/salesrank/sidecar/follower"
)

// Helmet is the id of the product that climbs.
const Helmet = "B0HELMET"

// History is how many older versions the client keeps.
const History = 24

const (
	products      = 5_000
	launches      = 500 // more, of which one first sells in each hour
	helmetMaxRate = 40  // units an hour; enough for first place
)

// A Shop is the demo between two hours. It is not safe for concurrent use, but
// its Client and Follower are.
type Shop struct {
	Client   *client.Client
	Follower *follower.Follower
	// Versions is the directory that Follower fills.
	Versions string

	dir       string
	workload  *workload.Shop
	publisher *publisher.Publisher
	opened    time.Time
	hours     int // since then
}

// Open makes a shop in dir, an empty directory, with thirty days of sales up to
// start, which is a whole hour. It has no ranking until the first PassHour.
func Open(dir string, start time.Time, logger *slog.Logger) (_ *Shop, err error) {
	s := &Shop{dir: dir, opened: start, Versions: filepath.Join(dir, "versions")}
	if s.workload, err = workload.New(workload.Config{Products: products, Readable: true}); err != nil {
		return nil, err
	}
	if err := errors.Join(os.Mkdir(s.path("orders"), 0o755), os.Mkdir(s.path("store"), 0o755)); err != nil {
		return nil, err
	}
	if err := errors.Join(s.write("catalog.csv", s.writeCatalog), s.write("orders/history.csv", s.writeHistory)); err != nil {
		return nil, err
	}
	if s.publisher, err = publisher.Open(s.path("store"), publisher.Config{Keep: 2, Logger: logger}); err != nil {
		return nil, err
	}
	if s.Follower, err = follower.New(s.path("store"), s.Versions, follower.Options{Retain: new(History), Logger: logger}); err != nil {
		return nil, err
	}
	if s.Client, err = client.Open(s.Versions, client.KeepOpen(History), client.Logger(logger)); err != nil {
		return nil, err
	}
	return s, nil
}

// Close leaves the directory to the caller.
func (s *Shop) Close() error { return errors.Join(s.Client.Close(), s.publisher.Close()) }

// PassHour takes an hour's orders all the way to the client, and returns the
// new version.
func (s *Shop) PassHour(ctx context.Context) (*client.Snapshot, error) {
	start := s.opened.Add(time.Duration(s.hours) * time.Hour)
	s.hours++
	orders := "orders/" + start.UTC().Format("2006-01-02T15") + ".csv"
	if err := s.write(orders, func(w io.Writer) error { return s.writeOrders(w, start) }); err != nil {
		return nil, err
	}
	job := publisher.Job{Orders: []string{s.path("orders")}, Rank: builder.RankOptions{
		Name: "Demo shop", AsOf: start.Add(time.Hour), State: s.path("ledger"), Catalog: []string{s.path("catalog.csv")}, Titles: true,
	}}
	job.Publish.MaxAhead = math.MaxInt64 // the demo's clock runs fast
	if _, err := s.publisher.Run(ctx, job); err != nil {
		return nil, err
	}
	// The ledger has these orders now.
	if err := errors.Join(os.RemoveAll(s.path("orders")), os.Mkdir(s.path("orders"), 0o755)); err != nil {
		return nil, err
	}
	if err := s.Follower.Sync(ctx); err != nil {
		return nil, err
	}
	if err := s.Client.Refresh(); err != nil {
		return nil, err
	}
	return s.Client.Snapshot()
}

func (s *Shop) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

func (s *Shop) write(name string, fill func(io.Writer) error) error {
	return disk.Write(s.path(name), 0o644, fill)
}

func (s *Shop) writeCatalog(w io.Writer) error {
	if err := s.workload.WriteCatalog(w); err != nil {
		return err
	}
	rows := [][]string{{Helmet, "Sports Equipment > Cycling > Helmets", "Larkmoor Aero Bike Helmet, Red"}}
	for n := products; n < products+launches; n++ {
		leaf := s.workload.Categories()[s.workload.AppendLeaves(nil, n)[0]]
		rows = append(rows, []string{string(s.workload.AppendID(nil, n)), leaf.ID, s.workload.Title(n)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// writeHistory has the helmet sell two a day.
func (s *Shop) writeHistory(w io.Writer) error {
	err := s.workload.WriteCounts(w, workload.CSV, s.opened)
	for age := 12 * time.Hour; err == nil && age < 29*24*time.Hour; age += 12 * time.Hour {
		_, err = fmt.Fprintf(w, "%s,%s,1\n", Helmet, s.opened.Add(-age).Format(time.RFC3339))
	}
	return err
}

// writeOrders has the helmet sell a tenth more than the hour before, and a new
// product make its first sales.
func (s *Shop) writeOrders(w io.Writer, start time.Time) error {
	err := s.workload.WriteOrders(w, start)
	sell := func(product string, units int) {
		for i := 0; err == nil && i < units; i++ {
			order := fmt.Sprintf("%s-%d-%d", product, s.hours, i)
			_, err = fmt.Fprintf(w, "%s,1,buyer-of-%[1]s,%s,%s,1,paid\n", order, product, start.Add(time.Duration(i)*time.Minute).Format(time.RFC3339))
		}
	}
	sell(Helmet, int(min(math.Pow(1.1, float64(s.hours)), helmetMaxRate)))
	sell(string(s.workload.AppendID(nil, products+s.hours%launches)), 2+s.hours%7)
	return err
}
