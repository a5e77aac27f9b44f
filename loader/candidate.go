package loader

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/rankfile"
)

// A damaged file that has not changed is read again after these delays, which
// double. Any other failure is cheap to repeat, and is retried at every scan.
const (
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
)

// candidate is one rankfile in the directory. A file that changes becomes a
// new candidate.
type candidate struct {
	path    string
	info    fs.FileInfo
	version string // "" until identify succeeds; fixed from then on

	mu      sync.Mutex // held through a load, so that one serves all who wait
	mapping weak.Pointer[Mapping]
	checked bool // the checksums were right, and need no second reading
	damage  error
	retryAt time.Time
	delay   time.Duration
}

func isRankfileName(name string) bool {
	return strings.HasSuffix(name, ".rank") && !strings.HasPrefix(name, ".")
}

// list returns the rankfiles to choose from, the latest as-of time first. With
// a manifest those are the versions that it lists, and none is opened.
func (d *Dir) list(m *manifest.Manifest) ([]*candidate, error) {
	versions := make(map[string]string) // by path
	switch {
	case d.single:
		versions[d.path] = ""
	case m != nil:
		for _, v := range m.Versions {
			versions[filepath.Join(d.path, manifest.RankName(v.ID))] = v.ID
		}
	default:
		entries, err := os.ReadDir(d.path)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if isRankfileName(entry.Name()) {
				versions[filepath.Join(d.path, entry.Name())] = ""
			}
		}
	}

	var found []*candidate
	known := make(map[string]*candidate, len(versions))
	for path, version := range versions {
		info, err := os.Stat(path)
		if err != nil {
			if d.single || !errors.Is(err, fs.ErrNotExist) {
				d.report(err)
			}
			continue
		}
		c := d.known[path]
		if c == nil || !disk.Unchanged(c.info, info) || (version != "" && version != c.version) {
			c = &candidate{path: path, info: info, version: version}
		}
		known[path] = c
		if err := c.identify(); err != nil {
			d.report(err)
			continue
		}
		found = append(found, c)
	}
	d.known = known
	slices.SortFunc(found, func(a, b *candidate) int {
		return cmp.Or(compareAsOf(b.version, a.version), b.info.ModTime().Compare(a.info.ModTime()),
			cmp.Compare(b.version, a.version), cmp.Compare(a.path, b.path))
	})
	return found, nil
}

// compareAsOf orders two versions by the times that their names begin with.
func compareAsOf(a, b string) int {
	a, _, _ = strings.Cut(a, "-")
	b, _, _ = strings.Cut(b, "-")
	return cmp.Compare(a, b)
}

// identify reads the version from the file's header.
func (c *candidate) identify() error {
	if c.version != "" {
		return nil
	}
	m, err := mapUnchecked(c.path)
	if err != nil {
		return err
	}
	defer m.unmap()
	c.version = m.Version()
	return nil
}

// load returns the file's mapping, checked, and makes one if there is none.
func (c *candidate) load(t *tracker) (*Mapping, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.mapping.Value(); m.sound() {
		return m, nil
	} else if m != nil {
		c.checked = false
	}
	if time.Now().Before(c.retryAt) {
		return nil, c.damage
	}
	m, err := c.open()
	if errors.Is(err, rankfile.ErrCorrupt) {
		c.delay = min(max(2*c.delay, firstRetry), lastRetry)
		c.damage, c.retryAt = err, time.Now().Add(c.delay)
	}
	if err != nil {
		return nil, err
	}
	t.adopt(m)
	c.mapping, c.checked = weak.Make(m), true
	return m, nil
}

func (c *candidate) open() (*Mapping, error) {
	m, err := mapUnchecked(c.path)
	if err != nil {
		return nil, err
	}
	if m.Version() != c.version {
		err = fmt.Errorf("%s: %w: it holds version %s, not %s", c.path, rankfile.ErrCorrupt, m.Version(), c.version)
	} else if !c.checked || !disk.Unchanged(c.info, m.region.info) {
		err = m.check()
	}
	if err != nil {
		m.unmap()
		return nil, err
	}
	return m, nil
}
