package engine

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// TuneCollector suits the process's garbage collector to runs, unless GOGC is
// set. A large run's heap is arrays with no pointers, so collecting is cheap,
// and the default would let it grow to twice the size. A small run's is full of
// pointers, and better left alone. So the heap may grow by a fixed amount.
func TuneCollector() { tuneOnce() }

var tuneOnce = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		retune(struct{}{})
	}
})

// retune sets the collector's pace, and has itself called after the next collection.
func retune(struct{}) {
	const headroom, minPercent, maxPercent = 384 << 20, 8, 400
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/(live[0].Value.Uint64()+1), minPercent), maxPercent)))
	runtime.AddCleanup(new([32]byte), retune, struct{}{})
}
