package main

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/rankfile"
)

// checkedAnswers is how many products' badges a peer must give as we do before it is timed.
const checkedAnswers = 20_000

// A peer is one way to hold every product's badges.
type peer struct {
	name    string
	program string // that it needs on PATH, if any
	// load puts the records at path, which does not exist yet, by the quickest
	// ordinary way, and says what they take there.
	load func(b *bench, r *records, path string) (loaded, error)
	open func(path string) (store, error)
}

type loaded struct {
	took    time.Duration
	size    int64
	queries *queries    // the only ids that it can look up; nil for any
	server  *os.Process // nil for none
}

// A store is a loaded peer, open for reading.
type store struct {
	newReader func() appendBadges // for one goroutine
	// page returns the ids on a page of the overall list. It is nil where there are no lists.
	page  func(number int) ([]string, error)
	warm  func() error // reads everything into memory
	close func() error
}

func allPeers() []peer {
	return []peer{
		{"salesrank", "", loadRankfile, openRankfile},
		{"Go map", "", loadMap, openMap},
		{"bbolt", "", loadBolt, openBolt},
		{"Pebble", "", loadPebble, openPebble},
		{"Valkey", "valkey-server", loadValkey, openValkey},
	}
}

func findPeer(name string) peer {
	return allPeers()[slices.IndexFunc(allPeers(), func(p peer) bool { return p.name == name })]
}

func (b *bench) peers() error {
	if !b.withPeers {
		note("The peers are measured up to tenth size, or with -peers.")
		return nil
	}
	path, err := b.input(bareFile)
	if err != nil {
		return err
	}
	r, err := readRecords(path)
	if err != nil {
		return err
	}
	if err := evict(path); err != nil {
		return err
	}
	ours, err := openRankfile(path)
	if err != nil {
		return err
	}
	defer func() { _ = ours.close() }()
	peers := slices.DeleteFunc(allPeers(), func(p peer) bool { return p.program != "" && !installed(p.program) })
	table("Peers holding the same ranks, uniform ids", "", "lookup, mean", "p50", "p99", "mean over ours", "two threads, lookups a second",
		"deep page", "bytes a row", "build", "first lookup", "four processes (PSS)")
	for _, p := range peers {
		if err := b.measurePeer(p, r, ours); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func (b *bench) measurePeer(p peer, r *records, ours store) error {
	dir, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "store")
	if err := saveValue(path+".categories", r.categories); err != nil {
		return err
	}
	l, err := b.load(p, r, path)
	if l.server != nil {
		defer func() { _, _ = l.server.Wait() }()
		defer l.server.Kill() //nolint:errcheck // it may have ended
	}
	if err != nil {
		return err
	}
	q := cmp.Or(l.queries, r.queries)
	first, memory, err := b.readers(p.name, path, q.first(1).next(), readerProcesses)
	if err != nil {
		return err
	}
	if l.server != nil {
		server, err := proportionalMemory(l.server.Pid)
		if err != nil {
			return err
		}
		memory += server
	}

	s, err := p.open(path)
	if err != nil {
		return err
	}
	defer func() { _ = s.close() }()
	if err := errors.Join(s.warm(), sameAnswers(s, ours, q.first(checkedAnswers), r.pages())); err != nil {
		return err
	}
	contestants := []operation{lookups(s.newReader(), q)}
	if p.name != "salesrank" {
		contestants = append(contestants, lookups(ours.newReader(), r.queries.share(1, 2)))
	}
	t := b.race(contestants...)
	_, two := b.throughput(func(thread int) operation { return lookups(s.newReader(), q.share(thread, 2)) })
	deep := "no lists"
	if s.page != nil {
		deep = b.race(func() {
			_, err := s.page(r.pages() - rand.IntN(r.pages()/2))
			must(err)
		})[0].p50()
	}
	row(p.name, nanoseconds(t[0].mean), t[0].p50(), t[0].p99(), ratio(t[0].mean, t[len(t)-1].mean), commas(two),
		deep, fmt.Sprintf("%.1f", float64(l.size)/float64(len(r.places))), elapsed(l.took), elapsed(first), megabytes(memory))
	return nil
}

// load gives the median time of several loads. A server, which is slow, has one.
func (b *bench) load(p peer, r *records, path string) (l loaded, err error) {
	var times []float64
	for len(times) < rounds && l.server == nil && err == nil {
		if err := os.RemoveAll(path); err != nil {
			return l, err
		}
		runtime.GC()
		l, err = p.load(b, r, path)
		times = append(times, float64(l.took))
	}
	l.took = time.Duration(median(times))
	return l, err
}

func sameAnswers(theirs, ours store, q *queries, pages int) error {
	readTheirs, readOurs := theirs.newReader(), ours.newReader()
	for i := range q.len() + 1 {
		id := "no such product"
		if i > 0 {
			id = q.next()
		}
		got, err := readTheirs(nil, id)
		want, err2 := readOurs(nil, id)
		if err := errors.Join(err, err2); err != nil {
			return err
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s has the badges %#v, not %#v", id, got, want)
		}
	}
	for number := 1; theirs.page != nil && number <= pages; number += pages / 20 {
		got, err := theirs.page(number)
		want, err2 := ours.page(number)
		if err := errors.Join(err, err2); err != nil {
			return err
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("page %d is %v, not %v", number, got, want)
		}
	}
	return nil
}

// badgeTemplates has each list's badge but for the rank. Every peer gets it on
// its heap, outside its size.
type badgeTemplates []client.Badge

func readTemplates(path string) (badgeTemplates, error) {
	var categories []rankfile.Category
	err := readValue(path+".categories", &categories)
	templates := make(badgeTemplates, len(categories))
	for i, c := range categories {
		templates[i] = client.Badge{Category: c.ID, Name: c.Name, Path: c.Path, Of: c.Size}
	}
	return templates, err
}

func (t badgeTemplates) append(dst []client.Badge, p place) []client.Badge {
	dst = append(dst, t[p.List])
	dst[len(dst)-1].Rank = int(p.Rank)
	return dst
}

func saveValue(path string, value any) error {
	return writeFile(path, func(w io.Writer) error { return gob.NewEncoder(w).Encode(value) })
}

func readValue(path string, value any) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return gob.NewDecoder(f).Decode(value)
}

// timeLoad times a load that leaves its files at path.
func timeLoad(path string, load func() error) (l loaded, err error) {
	start := time.Now()
	if err := load(); err != nil {
		return l, err
	}
	l.took = time.Since(start)
	err = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			l.size += fileSize(path)
		}
		return err
	})
	return l, err
}
