package rankwriter

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/salesrank/salesrank/rankfile"
)

// moversKept is how many climbers, and how many new entries, a list keeps.
const moversKept = 100

// worth estimates what a rank is worth: sales fall off about as 1/rank, more
// gently at the very top. A climb is measured in worth gained, so #150 to #80
// beats #30,000,000 to #1,000, which one sale can do.
func worth(rank uint32) float64 { return 1 / (float64(rank) + 10) }

// contest picks one list's movers.
type contest struct{ climbers, entries shortlist }

func (c *contest) enter(p rankfile.Place) {
	if p.Previous == 0 {
		c.entries.offer(candidate{worth(p.Rank), p.Rank, 0})
	} else {
		c.climbers.offer(candidate{worth(p.Rank) - worth(p.Previous), p.Rank, p.Previous})
	}
}

func (c *contest) result() rankfile.Movers {
	return rankfile.Movers{Climbers: c.climbers.ranks(), Entries: c.entries.ranks()}
}

type candidate struct {
	gain           float64
	rank, previous uint32
}

// shortlist keeps the best candidates, whatever the order they come in and from
// whichever goroutine.
type shortlist struct {
	floor atomic.Uint64 // the bits of a gain below which there is no chance
	mu    sync.Mutex
	best  []candidate
}

func (s *shortlist) offer(c candidate) {
	if c.gain < math.Float64frombits(s.floor.Load()) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.best = append(s.best, c); len(s.best) == 2*moversKept {
		s.trim()
		s.floor.Store(math.Float64bits(s.best[moversKept-1].gain))
	}
}

func (s *shortlist) trim() {
	slices.SortFunc(s.best, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.gain, a.gain), cmp.Compare(a.rank, b.rank))
	})
	s.best = s.best[:min(len(s.best), moversKept)]
}

func (s *shortlist) ranks() []int {
	s.trim()
	ranks := make([]int, len(s.best))
	for i, c := range s.best {
		ranks[i] = int(c.rank)
	}
	return ranks
}
