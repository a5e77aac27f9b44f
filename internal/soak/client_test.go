package soak

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/internal/fleettest"
)

// clientDir, when set, makes the test binary a storefront on that directory.
const clientDir = "SOAK_CLIENT_DIR"

var (
	shop  fleettest.Shop
	lists = append([]string{client.Overall}, fleettest.Departments...)
)

func TestMain(m *testing.M) {
	for variable, role := range map[string]func(string) error{clientDir: storefront, liveClientDir: liveStorefront, livePublisherJob: livePublisher} {
		if value := os.Getenv(variable); value != "" {
			if err := role(value); err != nil {
				fmt.Fprintln(os.Stderr, err)
				os.Exit(1)
			}
			return
		}
	}
	m.Run()
}

// tally is a storefront's answer to each line on its standard input.
type tally struct {
	Version string
	Pages   int
	Swaps   uint64
	Mapped  int
}

// storefront renders pages until its input ends, and stops at the first that
// fails or is not exactly what its version's hour holds.
func storefront(dir string) error {
	c, err := client.Open(dir)
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, stop := context.WithCancel(context.Background())
	asked := make(chan struct{})
	go func() {
		defer stop()
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			asked <- struct{}{}
		}
	}()
	if err := c.Wait(ctx); err != nil {
		return err
	}
	for pages := 1; ; pages++ {
		if err := render(c); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-asked:
			s := c.Status()
			_ = json.NewEncoder(os.Stdout).Encode(tally{s.Version, pages, s.Swaps, s.Mapped})
		default:
		}
	}
}

func render(c *client.Client) error {
	snap, err := c.Snapshot()
	if err != nil {
		return err
	}
	category, number := lists[rand.N(len(lists))], 1+rand.N(2)
	page, err := snap.Page(category, number, pageSize)
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Millisecond) // swaps fall inside pages
	var products []string
	for _, row := range page.Rows {
		products = append(products, row.Product)
		badges, err := snap.Badges(row.Product)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(badges, func(b client.Badge) bool { return b.Category == category && b.Rank == row.Rank }) {
			return fmt.Errorf("%s: %s is #%d in %s, and its badges are %v", snap.Version(), row.Product, row.Rank, category, badges)
		}
	}
	return checkPage(snap.Version(), category, number, products)
}

const pageSize = 50

func checkPage(version, category string, page int, products []string) error {
	var want []string
	for _, n := range shop.Order(category, fleettest.HourOf(version))[(page-1)*pageSize:][:pageSize] {
		want = append(want, shop.ID(n))
	}
	if !slices.Equal(products, want) {
		return fmt.Errorf("%s: page %d of %s is %v, want %v", version, page, category, products, want)
	}
	return nil
}
