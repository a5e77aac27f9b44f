// Package feed writes a sort value for each ranked product, for a search engine. The value
// of a product that did not sell stays the same, so an hour's update is small.
package feed

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/rankfile"
)

// Options say what to write.
type Options struct {
	// Since, if not nil, is the version that the engine has. Only changes are then written.
	Since *rankfile.File
	// Format is jsonl, opensearch or meilisearch.
	Format string
	// Key names the id's field, and Field the sort value's.
	Key, Field string
	// Only, if not nil, holds the products that the engine has.
	Only map[string]bool
}

// Counts say what a feed held. Unfit products have an id that the engine cannot have.
type Counts struct{ Ranked, Written, Left, Unfit int }

var meilisearchID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,511}$`)

// Check refuses an unknown format, or names that clash.
func (o Options) Check() error {
	if o.Format != "jsonl" && o.Format != "opensearch" && o.Format != "meilisearch" {
		return message.Usagef("--format is %q: want jsonl, opensearch or meilisearch", o.Format)
	} else if o.Key == o.Field || o.Key == "ranked" || o.Field == "ranked" || o.Field == "" {
		return message.Usagef(`--key and --field must be two names other than "ranked"`)
	}
	return nil
}

// Write writes a file's feed.
func Write(ctx context.Context, w io.Writer, f *rankfile.File, opts Options) (Counts, error) {
	now, err := open(f)
	if err != nil {
		return Counts{}, err
	}
	out := writer{Options: opts, w: bufio.NewWriter(w)}
	if opts.Since == nil {
		err = now.each(func(product string, sort float64) error {
			out.counts.Ranked++
			return cmp.Or(ctx.Err(), out.put(product, &sort))
		})
	} else {
		err = out.putChanges(ctx, now)
	}
	return out.counts, cmp.Or(err, out.w.Flush())
}

type writer struct {
	Options
	w      *bufio.Writer
	counts Counts
}

func (w *writer) putChanges(ctx context.Context, now *ranking) error {
	if a, b := w.Since.Header().Name, now.Header().Name; a != b {
		return fmt.Errorf("--since is of the ranking %q, not %q; give the version that was last fed", a, b)
	}
	old, err := open(w.Since)
	if err != nil {
		return err
	}
	err = now.each(func(product string, sort float64) error {
		w.counts.Ranked++
		was, ranked, err := old.lookUp(product)
		if err != nil || ranked && was == sort {
			return cmp.Or(err, ctx.Err())
		}
		return w.put(product, &sort)
	})
	if err != nil {
		return err
	}
	return old.each(func(product string, _ float64) error {
		if place, err := now.placeOf(product); place > 0 || err != nil {
			return cmp.Or(err, ctx.Err())
		}
		return w.put(product, nil)
	})
}

// put writes a product's update. A nil sort says that it has left the ranking.
func (w *writer) put(product string, sort *float64) error {
	switch {
	case w.Only != nil && !w.Only[product]:
		return nil
	case w.Format == "meilisearch" && !meilisearchID.MatchString(product), w.Format == "opensearch" && len(product) > 512:
		w.counts.Unfit++ // one such id would fail the whole batch
		return nil
	case sort == nil:
		w.counts.Left++
	}
	w.counts.Written++
	// Every real value is above zero, so a product that has left sorts last in any engine.
	fields := fmt.Sprintf(`%s:%s,"ranked":%t`, quote(w.Field), strconv.FormatFloat(*cmp.Or(sort, new(0.0)), 'f', -1, 64), sort != nil)
	var err error
	if w.Format == "opensearch" { // with no upsert, an update creates no document
		_, err = fmt.Fprintf(w.w, "{\"update\":{\"_id\":%s}}\n{\"doc\":{%s}}\n", quote(product), fields)
	} else {
		_, err = fmt.Fprintf(w.w, "{%s:%s,%s}\n", quote(w.Key), quote(product), fields)
	}
	return err
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always can be
	return quoted
}
