package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// rounds is how many turns each contestant gets. Taking turns shares a noisy
// minute among them, and the median turn stands.
const rounds = 5

// An operation is the one call that is timed. It keeps its own place in its input.
type operation func()

// must ends the process at an error inside an operation, which voids the figure.
func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// A timing is what one operation costs, in nanoseconds.
type timing struct {
	mean        float64 // of calls made back to back
	latencies           // of calls timed one by one
	allocations float64
}

// race times the operations in turns.
func (b *bench) race(operations ...operation) []timing {
	turn := b.duration / (2 * rounds)
	timings := make([]timing, len(operations))
	means := make([][]float64, len(operations))
	runtime.GC()
	for range rounds {
		for i, op := range operations {
			repeat(op, turn/4) // fills the caches that the last contestant emptied
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			calls, took := repeat(op, turn)
			runtime.ReadMemStats(&after)
			means[i] = append(means[i], float64(took)/float64(calls))
			timings[i].allocations += float64(after.Mallocs-before.Mallocs) / float64(calls) / rounds
			timings[i].sample(op, func(spent time.Duration) bool { return spent > turn })
		}
	}
	for i := range timings {
		timings[i].mean = median(means[i])
	}
	return timings
}

// repeat calls op back to back for at least d.
func repeat(op operation, d time.Duration) (calls int, took time.Duration) {
	start := time.Now()
	for took <= d {
		run := min(1+calls, 1024)
		for range run {
			op()
		}
		calls, took = calls+run, time.Since(start)
	}
	return calls, took
}

// throughput returns the calls a second of one thread and of two. newOperation
// is called for each thread, numbered from 0.
func (b *bench) throughput(newOperation func(thread int) operation) (one, two float64) {
	operations := []operation{newOperation(0), newOperation(1)}
	var rates [2][]float64
	for range rounds {
		for threads := 1; threads <= 2; threads++ {
			var sum atomic.Int64
			var group sync.WaitGroup
			for _, op := range operations[:threads] {
				group.Go(func() {
					calls, took := repeat(op, b.duration/rounds)
					sum.Add(int64(float64(calls) / took.Seconds()))
				})
			}
			group.Wait()
			rates[threads-1] = append(rates[threads-1], float64(sum.Load()))
		}
	}
	return median(rates[0]), median(rates[1])
}

// meanwhile returns the latencies of op before work starts, and while it runs.
func (b *bench) meanwhile(op operation, work func() error) (before, during *latencies, err error) {
	before, during = new(latencies), new(latencies)
	repeat(op, b.duration/4)
	before.sample(op, func(spent time.Duration) bool { return spent > b.duration })
	var done atomic.Bool
	go func() {
		err = work()
		done.Store(true)
	}()
	during.sample(op, func(time.Duration) bool { return done.Load() })
	return before, during, err
}

// latencies counts calls by the nanoseconds they took, less the cost of reading
// the clock. Its memory does not grow with the quick ones.
type latencies struct {
	quick [1 << 14]int
	slow  []float64
	calls int
}

// clockCost is what timing an empty call reads.
var clockCost = sync.OnceValue(func() time.Duration {
	start := time.Now()
	costs := make([]float64, 10_000)
	for i := range costs {
		before := time.Since(start)
		costs[i] = float64(time.Since(start) - before)
	}
	return time.Duration(median(costs))
})

func (l *latencies) sample(op operation, done func(spent time.Duration) bool) {
	cost, start := clockCost(), time.Now()
	for {
		before := time.Since(start)
		op()
		after := time.Since(start)
		if took := max(after-before-cost, 0); int(took) < len(l.quick) {
			l.quick[took]++
		} else {
			l.slow = append(l.slow, float64(took))
		}
		if l.calls++; done(after) {
			return
		}
	}
}

// quantile returns the time within which that share of the calls returned.
func (l *latencies) quantile(share float64) float64 {
	faster := int(share * float64(l.calls-1))
	for ns, calls := range l.quick {
		if faster -= calls; faster < 0 {
			return float64(ns)
		}
	}
	slices.Sort(l.slow)
	return l.slow[faster]
}

func (l *latencies) p50() string { return nanoseconds(l.quantile(0.5)) }
func (l *latencies) p99() string { return nanoseconds(l.quantile(0.99)) }

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// liveHeap returns the bytes that survive a collection.
func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
