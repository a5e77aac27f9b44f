package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/salesrank/salesrank/client"
)

func (b *bench) swap() error {
	old, err := b.input(hourName(0))
	if err != nil {
		return err
	}
	next, err := b.input(hourName(1))
	if err != nil {
		return err
	}
	uniform, err := uniformQueries(old)
	if err != nil {
		return err
	}
	dir, waiting := filepath.Join(b.scratch, "versions"), filepath.Join(b.scratch, "waiting")
	if _, err := link(old, dir); err != nil {
		return err
	}
	name, err := link(next, waiting)
	if err != nil {
		return err
	}
	if err := evict(next); err != nil {
		return err
	}
	c, err := client.Open(dir)
	if err != nil {
		return err
	}
	defer c.Close()

	buffer := make([]client.Badge, 0, 16)
	lookup := func() { // unlike lookups, it allows for products that lose their rank
		snapshot, err := c.Snapshot()
		must(err)
		_, err = snapshot.AppendBadges(buffer, uniform.next())
		must(err)
	}
	var took time.Duration
	before, during, err := b.meanwhile(lookup, func() error {
		start := time.Now()
		if err := os.Rename(filepath.Join(waiting, name), filepath.Join(dir, name)); err != nil {
			return err
		}
		err := c.Refresh()
		took = time.Since(start)
		return err
	})
	if err != nil {
		return err
	}
	var after latencies // the first lookups, which would meet any page left cold
	after.sample(lookup, func(time.Duration) bool { return after.calls == 20_000 })
	if version := c.Status().Version; version+".rank" != name {
		return fmt.Errorf("the client serves %s, not %s", version, name)
	}
	table("Lookups across a swap to a file that is not cached", latencyColumns...)
	latencyRow("before", before, before)
	latencyRow("while it is checked and warmed ("+elapsed(took)+")", during, before)
	latencyRow("the first 20,000 after", &after, before)
	return nil
}

var latencyColumns = []string{"", "p50", "p99", "p99.9", "p99 over before"}

func latencyRow(name string, l, before *latencies) {
	row(name, l.p50(), l.p99(), nanoseconds(l.quantile(0.999)), ratio(l.quantile(0.99), before.quantile(0.99)))
}
