// Package ledger remembers orders between runs, so that a run reads only what
// is new and still gives the ranking that a run from scratch would.
//
// A ledger is a folder:
//
//	ledger.json  the format's version, and the key of the buyers' hashes
//	db/          a Pebble database, which is the truth
//	totals       the window's sums for each product: a cache, rebuilt if it is unfit
//
// The database's keys begin with a letter for their kind, and numbers in them
// are big-endian:
//
//	c commit g group      the orders in which one buyer has one product
//	c commit o order      the order's events
//	c commit G hash       a page of the hashes of that commit's groups, from this one on
//	c commit O hash       the same for its orders
//	m                     the State, as JSON
//	n day commit page     titles
//	u day commit page     tallies: that commit's changes to the day's units
//	w hour commit         rows that wait for a later as-of time
//
// Every commit is a set of sorted tables that Pebble ingests at once, so the
// positions in the sources and the counts move together or not at all, and no
// key passes through a write-ahead log or a memtable.
package ledger

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/dates"
	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/disk"
)

// Format is the version of the layout above, and of package count's encodings.
const Format = 1

const (
	identityFile = "ledger.json"
	databaseDir  = "db"
	totalsFile   = "totals"
	buyerBytes   = 12 // of a buyer's hash
)

// ErrInUse reports that another run has the ledger open.
var ErrInUse = errors.New("is in use by another run; wait for it to end, or give each run its own --state")

type identity struct {
	Format   int    `json:"format"`
	BuyerKey []byte `json:"buyer_key"`
}

// Rules are the settings that shape what a ledger holds.
type Rules struct {
	BuyerCap  int64       `json:"buyer_cap"`
	Reading   string      `json:"reading"` // the fingerprint of the options for reading rows
	DateOrder dates.Order `json:"date_order"`
	Exclude   []string    `json:"exclude"`
	// NewStates holds STATE=KIND for states that are not built in. More may come,
	// since until then a row with such a state could not be read.
	NewStates []string `json:"new_states"`
}

// State is what a ledger knows of itself. Changes are stored by the next commit.
type State struct {
	Commit    int64            `json:"commit"` // how many there have been
	Rules     Rules            `json:"rules"`
	Positions orders.Positions `json:"positions"`

	// Newest and NewestTaken are as in count.Batch, over all commits.
	Newest      int64 `json:"newest"`
	NewestTaken int64 `json:"newest_taken"`
	// AsOf is the time, in seconds, of the last run that ended well.
	AsOf int64 `json:"as_of"`
	// Window is the longest that any run has had, in days, so that trying a
	// short one forgets nothing.
	Window int `json:"window"`
	// Kept is the first hour that has not been forgotten.
	Kept int64 `json:"kept"`
	// Segments holds the commits whose orders are still on the disk, oldest first.
	Segments []Segment `json:"segments"`

	// Counted is what "salesrank count" has written, and Counting what a run of it
	// that did not end may have.
	Counted  count.Written `json:"counted"`
	Counting *Counting     `json:"counting,omitempty"`
}

// A Ledger is open in one process at a time, and is for one goroutine.
type Ledger struct {
	State State

	dir      string
	buyerKey []byte
	store    *store
	released [][]byte // the keys of waiting rows that the next commit takes
}

// Open opens the ledger in dir, making both if need be, and takes on rules. It
// refuses those that differ from the ledger's in a way that it cannot honour.
func Open(dir string, rules Rules) (_ *Ledger, err error) {
	if err := checkFolder(dir); err != nil {
		return nil, err
	}
	l := &Ledger{dir: dir, State: State{Rules: rules, Kept: math.MinInt32}}
	if l.store, err = lockStore(filepath.Join(dir, databaseDir)); err != nil {
		return nil, fmt.Errorf("the ledger %s %w", dir, err)
	}
	defer func() {
		if err != nil {
			_ = l.store.close()
		}
	}()
	if err := l.readIdentity(); err != nil {
		return nil, err
	}
	if err := l.store.open(); err != nil {
		return nil, l.damaged(err)
	}
	switch value, closer, err := l.store.db.Get([]byte{stateKind}); {
	case errors.Is(err, pebble.ErrNotFound):
	case err != nil:
		return nil, l.damaged(err)
	default:
		l.State.Rules = Rules{}
		if err := errors.Join(json.Unmarshal(value, &l.State), closer.Close()); err != nil {
			return nil, l.damaged(err)
		}
	}
	if l.State.Commit == 0 {
		_ = os.Remove(filepath.Join(dir, totalsFile)) // any that are there belong to another database
	}
	return l, l.adopt(rules)
}

// checkFolder keeps a ledger out of a folder that holds something else.
func checkFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the ledger's folder: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == identityFile }) {
		return err
	}
	for _, e := range entries {
		if name := e.Name(); name != databaseDir && name != totalsFile && name != "lost+found" && !strings.HasPrefix(name, ".") {
			return fmt.Errorf("%s is not a ledger, and holds %q; give --state a new or empty folder", dir, name)
		}
	}
	return nil
}

func (l *Ledger) readIdentity() error {
	path := filepath.Join(l.dir, identityFile)
	var id identity
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && !l.store.exists() {
		l.buyerKey = make([]byte, sha256.Size)
		rand.Read(l.buyerKey)
		return disk.Write(path, 0o600, func(w io.Writer) error {
			return json.NewEncoder(w).Encode(identity{Format, l.buyerKey})
		})
	}
	if err == nil {
		err = json.Unmarshal(data, &id)
	}
	switch {
	case err != nil:
		return l.damaged(err)
	case id.Format != Format:
		return fmt.Errorf("the ledger %s has format %d, and this salesrank reads format %d; use the salesrank that wrote it, or %s",
			l.dir, id.Format, Format, l.rebuild())
	case len(id.BuyerKey) != sha256.Size:
		return l.damaged(errors.New(identityFile + " has no key"))
	}
	l.buyerKey = id.BuyerKey
	return nil
}

// adopt takes on a run's rules. The ledger holds rows as they were read and
// units as they were capped, and it lacks the rows of excluded products.
func (l *Ledger) adopt(rules Rules) error {
	old := l.State.Rules
	if rules.DateOrder == dates.Undecided {
		rules.DateOrder = old.DateOrder
	}
	firstMissing := func(old, now []string) int {
		return slices.IndexFunc(old, func(s string) bool { return !slices.Contains(now, s) })
	}
	product, state := firstMissing(old.Exclude, rules.Exclude), firstMissing(old.NewStates, rules.NewStates)
	var was, is string
	switch {
	case old.BuyerCap != rules.BuyerCap:
		was, is = fmt.Sprint("--buyer-cap ", old.BuyerCap), fmt.Sprint("--buyer-cap ", rules.BuyerCap)
	case old.Reading != rules.Reading:
		was, is = old.Reading, rules.Reading
	case old.DateOrder != dates.Undecided && old.DateOrder != rules.DateOrder:
		was, is = fmt.Sprint("--date-order ", old.DateOrder), fmt.Sprint("--date-order ", rules.DateOrder)
	case product >= 0:
		was, is = fmt.Sprintf("--exclude %q", old.Exclude[product]), "no such flag"
	case state >= 0:
		was, is = fmt.Sprintf("--state-kind %q", old.NewStates[state]), "no such flag"
	default:
		l.State.Rules = rules
		return nil
	}
	return fmt.Errorf("the ledger %s was made with %s, and this run has %s; keep the old flags, or %s", l.dir, was, is, l.rebuild())
}

func (l *Ledger) rebuild() string {
	return fmt.Sprintf("delete %s and run again on all the orders to rebuild it", l.dir)
}

func (l *Ledger) damaged(err error) error {
	return fmt.Errorf("cannot read the ledger %s: %w; if it is damaged, %s", l.dir, err, l.rebuild())
}

func (l *Ledger) unwritable(err error) error {
	return fmt.Errorf("cannot write the ledger %s: %w", l.dir, err)
}

// buyerHasher returns the function that turns a buyer's id into its keyed hash.
func (l *Ledger) buyerHasher() func(buyer []byte) string {
	mac, sum := hmac.New(sha256.New, l.buyerKey), make([]byte, 0, sha256.Size)
	return func(buyer []byte) string {
		mac.Reset()
		mac.Write(buyer)
		return string(mac.Sum(sum)[:buyerBytes])
	}
}

// Close waits for the database to finish tidying itself, and unlocks it.
func (l *Ledger) Close() error {
	if err := l.store.close(); err != nil {
		return fmt.Errorf("the ledger %s: %w", l.dir, err)
	}
	return nil
}
