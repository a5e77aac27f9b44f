package main

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// table starts a Markdown table whose columns after the first hold figures.
func table(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	row(columns...)
	fmt.Println("| --- |" + strings.Repeat(" ---: |", len(columns)-1))
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func note(format string, args ...any) { fmt.Printf("\n"+format+"\n", args...) }

func commas(n float64) string { return humanize.Comma(int64(math.Round(n))) }

func ratio(a, b float64) string { return fmt.Sprintf("%.2fx", a/b) }

func percent(a, b float64) string { return fmt.Sprintf("%.3g%%", 100*a/b) }

func megabytes(n int64) string {
	if n < 100e6 {
		return fmt.Sprintf("%.2f MB", float64(n)/1e6)
	}
	return commas(float64(n)/1e6) + " MB"
}

func nanoseconds(ns float64) string {
	switch {
	case ns < 1e4:
		return commas(ns) + " ns"
	case ns < 1e6:
		return fmt.Sprintf("%.1f µs", ns/1e3)
	case ns < 1e9:
		return fmt.Sprintf("%.1f ms", ns/1e6)
	}
	return fmt.Sprintf("%.2f s", ns/1e9)
}

func elapsed(d time.Duration) string { return nanoseconds(float64(d)) }
