package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// progress keeps one line of a terminal up to date, and is silent elsewhere.
// Its methods may be called from any goroutine.
type progress struct {
	mu      sync.Mutex
	w       io.Writer // nil when silent
	started time.Time
	drawn   time.Time
	width   int
}

func startProgress(w io.Writer) *progress {
	if f, ok := w.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		w = nil
	}
	now := time.Now()
	return &progress{w: w, started: now, drawn: now}
}

// update shows how far a stage has come. A total of 0 is unknown.
func (p *progress) update(stage string, done, total int64) {
	const interval, barWidth = 200 * time.Millisecond, 24
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.w == nil || time.Since(p.drawn) < interval {
		return
	}
	p.drawn = time.Now()
	p.started = cmp.Or(p.started, p.drawn)
	line := fmt.Sprintf("%-10s", stage)
	if total > 0 {
		share := min(float64(done)/float64(total), 1)
		line += fmt.Sprintf(" [%-*s] %3.0f%%", barWidth, strings.Repeat("=", int(share*barWidth)), 100*share)
	}
	line += " " + time.Since(p.started).Truncate(time.Second).String()
	fmt.Fprintf(p.w, "\r%-*s", p.width, line)
	p.width = len(line)
}

// clear erases the line, and starts the clock again.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.w != nil && p.width > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.width, "")
	}
	p.width, p.started = 0, time.Time{}
}
