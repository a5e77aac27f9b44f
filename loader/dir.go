package loader

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// ErrVersionGone says that a version is not, or is no longer, retained.
var ErrVersionGone = errors.New("that version is not retained")

// Options adjust a [Dir]. The zero value is ready to use.
type Options struct {
	// Rescan is the time between looks at the directory, beside those that
	// change notices prompt. The default is two seconds.
	Rescan time.Duration
	// KeepOpen is how many of the older versions that [Dir.Older] was asked
	// for stay mapped. The default is four.
	KeepOpen int
	// NoForcedGC stops the Dir from running the garbage collector when a
	// retired version stays mapped.
	NoForcedGC bool
	// Logger is told of swaps and failures. The default discards.
	Logger *slog.Logger
	// Update is called with each new State, at least once for each scan and one
	// call at a time. It must not call Refresh or Close.
	Update func(State)
}

// State is what a [Dir] found at one moment.
type State struct {
	// Current is the version to serve. It is nil before the first, and after
	// damage that left no sound one.
	Current *Mapping
	// LoadedAt is the time of the last swap.
	LoadedAt time.Time
	// Next is loaded, and becomes Current at NextAt. It is nil if none waits.
	Next   *Mapping
	NextAt time.Time
	// Older names the retained versions, newest first.
	Older []string
	// Hidden is nil if no product is hidden.
	Hidden *Hidden
	// Swaps counts the versions that became Current. Failures counts faults,
	// each once for as long as it lasts.
	Swaps, Failures uint64
	// Err is what went wrong in the last scan, or nil.
	Err error

	older []*candidate // parallel to Older
}

// Dir follows a directory of versions, or a single rankfile. It is safe for
// concurrent use.
type Dir struct {
	path    string
	single  bool
	options Options
	tracker *tracker
	open    *lru.Cache[*candidate, *Mapping]
	state   atomic.Pointer[State]
	stop    func() // ends the watching goroutine, and waits for it

	mu         sync.Mutex // held through a scan, and guards the rest
	closed     bool
	known      map[string]*candidate // by path
	hidden     hiddenReader
	activation *time.Timer
	faults     []error         // of this scan
	reported   map[string]bool // the texts of the last scan's faults
}

// Open loads the current version at path and follows it from then on. A
// directory need not hold a sound version yet, but a single file must be one.
func Open(path string, options Options) (*Dir, error) {
	if options.Rescan < 0 || options.KeepOpen < 0 {
		return nil, errors.New("the rescan interval and the number of versions to keep open cannot be negative")
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	options.Rescan = cmp.Or(options.Rescan, 2*time.Second)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	d := &Dir{path: path, single: !info.IsDir(), options: options, tracker: newTracker(!options.NoForcedGC)}
	d.open, err = lru.NewWithEvict(cmp.Or(options.KeepOpen, 4), func(_ *candidate, m *Mapping) { d.tracker.retire(m) })
	if err != nil {
		return nil, err
	}
	d.state.Store(&State{})
	d.activation = time.NewTimer(time.Hour)
	d.activation.Stop()

	d.stop = d.watch() // first, so that no change falls between the two
	if err := d.Refresh(); d.single && d.State().Current == nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// State returns the outcome of the last scan.
func (d *Dir) State() State { return *d.state.Load() }

// Mapped returns how many files are mapped, retired ones included.
func (d *Dir) Mapped() int { return d.tracker.count() }

// Older returns one of the versions in [State.Older], or else [ErrVersionGone].
// The first call for a file that was never current checks all of it.
func (d *Dir) Older(version string) (*Mapping, error) {
	state := d.state.Load()
	if state.Current != nil && state.Current.Version() == version {
		return state.Current, nil // a rollback overtook the caller
	}
	i := slices.Index(state.Older, version)
	if i < 0 {
		return nil, fmt.Errorf("%.100q: %w", version, ErrVersionGone)
	}
	c := state.older[i]
	if m, _ := d.open.Get(c); m.sound() {
		return m, nil
	}
	d.open.Remove(c) // Add would replace a damaged mapping without retiring it
	m, err := c.load(d.tracker)
	if err != nil {
		return nil, fmt.Errorf("%q: %w: %w", version, ErrVersionGone, err)
	}
	d.tracker.keep(m)
	d.open.Add(c, m)
	if d.state.Load() != state {
		d.dropUnretained()
	}
	return m, nil
}

// dropUnretained lets go of the open versions that are no longer among the
// older ones, or are damaged.
func (d *Dir) dropUnretained() {
	state := d.state.Load()
	for _, c := range d.open.Keys() {
		if m, _ := d.open.Peek(c); !m.sound() || !slices.Contains(state.older, c) {
			d.open.Remove(c)
		}
	}
}

// Refresh scans the directory now, and returns the new [State.Err].
func (d *Dir) Refresh() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return fs.ErrClosed
	}
	return d.scan()
}

// Close stops following. Mappings that are still referenced stay valid.
func (d *Dir) Close() {
	d.stop()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	d.activation.Stop()
	d.store(State{})
}

// publish makes a state known, to Update last.
func (d *Dir) publish(state State) {
	d.store(state)
	if d.options.Update != nil {
		d.options.Update(state)
	}
}

func (d *Dir) store(state State) {
	old := d.state.Swap(&state)
	d.dropUnretained()
	for _, m := range []*Mapping{old.Current, old.Next} {
		if m != nil && m != state.Current && m != state.Next {
			d.tracker.retire(m)
		}
	}
	for _, m := range []*Mapping{state.Current, state.Next} {
		if m != nil {
			d.tracker.keep(m)
		}
	}
}
