package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// DefaultGarbage suits a run that has no memory budget.
const DefaultGarbage = 256 << 20

// LimitGarbage lets the heap grow by about so many bytes between collections,
// unless GOGC is set. Only its first call counts.
//
// A large build's heap is arrays with no pointers, so collecting is cheap, and
// Go's default would let it grow to twice the size. A small build's heap is full
// of pointers, and is better collected seldom.
func LimitGarbage(bytes int64) {
	limitOnce.Do(func() {
		if os.Getenv("GOGC") == "" {
			pace(uint64(bytes))
		}
	})
}

var limitOnce sync.Once

// pace sets the collector's pace, and has itself called after the next collection.
func pace(garbage uint64) {
	const minPercent, maxPercent = 8, 400
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*garbage/(live[0].Value.Uint64()+1), minPercent), maxPercent)))
	runtime.AddCleanup(new([32]byte), pace, garbage)
}
