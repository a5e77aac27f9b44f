package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

const (
	pageSize = 50
	topPages = 20 // of a list, so many count as its top
)

func readPage(snapshot *client.Snapshot, category string, number int) {
	page, err := snapshot.Page(category, number, pageSize)
	if err == nil && len(page.Rows) == 0 {
		err = fmt.Errorf("page %d of %s is empty", number, category)
	}
	must(err)
}

func (b *bench) pages() error {
	path, err := b.input(wholeFile)
	if err != nil {
		return err
	}
	c, err := client.Open(path)
	if err != nil {
		return err
	}
	defer c.Close()
	snapshot, err := c.Snapshot()
	if err != nil {
		return err
	}
	overall, err := snapshot.Category(client.Overall)
	if err != nil {
		return err
	}
	var department client.Category
	for category := range snapshot.Children("") {
		if category.ID != client.Overall && category.Size > department.Size {
			department = category
		}
	}

	table(fmt.Sprintf("A page of %d, median", pageSize), "list", "rows", "page 1, warm", "near the top, cold", "in the last half, cold", "deep over top")
	for _, list := range []struct {
		name string
		client.Category
	}{{"overall", overall}, {"the largest department", department}} {
		warm := b.race(func() { readPage(snapshot, list.ID, 1) })[0]
		top, deep := b.coldPages(snapshot, list.Category)
		row(list.name, commas(float64(list.Size)), warm.p50(), nanoseconds(top), nanoseconds(deep), ratio(deep, top))
	}

	earlierPath, err := b.input(hourName(0))
	if err != nil {
		return err
	}
	earlier, err := client.Open(earlierPath)
	if err != nil {
		return err
	}
	defer earlier.Close()
	table("A filtered page of the overall list, at any depth", "the filter holds", "products", "to make", "to prepare for another version", "p50", "p99")
	for _, oneIn := range []int{2, 100} {
		if err := b.filteredPages(earlier, snapshot, path, oneIn); err != nil {
			return err
		}
	}
	return nil
}

// coldPages times pages near the top of a list and deep in it. The top would
// stay in the processor's caches, so they are emptied before any page is read again.
func (b *bench) coldPages(snapshot *client.Snapshot, list client.Category) (top, deep float64) {
	sweep := make([]byte, 256<<20)
	r := rand.New(rand.NewPCG(3, 0))
	half := list.Size / pageSize / 2
	timed := func(number int) float64 {
		start := time.Now()
		readPage(snapshot, list.ID, number)
		return float64(time.Since(start))
	}
	var tops, deeps []float64
	for start := time.Now(); len(tops) == 0 || time.Since(start) < b.duration; {
		for i := 0; i < len(sweep); i += 64 {
			sweep[i]++
		}
		readPage(snapshot, list.ID, half) // warms the code
		for _, number := range r.Perm(min(topPages, half)) {
			tops, deeps = append(tops, timed(1+number)), append(deeps, timed(half+1+r.IntN(half)))
		}
	}
	return median(tops), median(deeps)
}

func (b *bench) filteredPages(earlier *client.Client, snapshot *client.Snapshot, path string, oneIn int) error {
	r := rand.New(rand.NewPCG(4, 0))
	var ids []string
	err := loader.Read(path, func(f *rankfile.File) error {
		for p, err := range f.Products() {
			if err != nil {
				return err
			}
			if r.IntN(oneIn) == 0 {
				ids = append(ids, string(p.ID))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// A shop's own list would not come in the file's order.
	r.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	q := newQueries(ids)

	start := time.Now()
	filter := earlier.NewFilter(func(yield func(string) bool) {
		for i := 0; i < q.len() && yield(q.next()); i++ {
		}
	})
	made, start := time.Since(start), time.Now()
	filtered, err := snapshot.Filter(filter)
	if err != nil {
		return err
	}
	page, err := filtered.Page(client.Overall, 1, pageSize)
	if err != nil {
		return err
	}
	prepared := time.Since(start)
	if page.Total != q.len() {
		return fmt.Errorf("a filter of %d ranked products lists %d", q.len(), page.Total)
	}
	t := b.race(func() { readPage(filtered, client.Overall, 1+r.IntN(page.Total/pageSize)) })[0]
	row(fmt.Sprintf("one product in %d", oneIn), commas(float64(page.Total)), elapsed(made), elapsed(prepared), t.p50(), t.p99())
	return nil
}
