package catalog

import (
	"time"

	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/rankfile"
)

// Attachments returns what a rankfile holds of the catalogue: its new releases and, unless
// they are to be left out, its variants, for the products that are wanted. A product is as
// old as its oldest variant.
func (c *Catalog) Attachments(asOf time.Time, omitVariants bool, wanted func(product []byte) bool) []rankfile.Attachment {
	if c == nil {
		return nil
	}
	released := map[string]time.Time{}
	for id, at := range c.released {
		if first, ok := released[string(id)]; asOf.Sub(at) <= rankfile.NewReleaseSpan && (!ok || at.Before(first)) && wanted(id) {
			released[string(id)] = at
		}
	}
	for id, at := range c.released {
		if asOf.Sub(at) > rankfile.NewReleaseSpan {
			delete(released, string(id))
		}
	}
	attachments := []rankfile.Attachment{rankfile.NewReleases(asOf, released)}
	if omitVariants {
		return attachments
	}
	return append(attachments, rankfile.NewVariants(c.Variants(), func(yield func(id, parent []byte) bool) {
		for id, entry := range c.All() {
			if entry.Parent != nil && wanted(entry.Parent) && !yield(id, entry.Parent) {
				return
			}
		}
	}))
}

// released yields each date of release, under the id of the product that is ranked.
func (c *Catalog) released(yield func([]byte, time.Time) bool) {
	for rest := c.releases; len(rest) > 0; {
		var id []byte
		var day uint64
		id, rest = records.CutText(rest)
		day, rest = records.CutNumber(rest)
		if parent := c.Lookup(id).Parent; parent != nil {
			id = parent
		}
		if !yield(id, time.Unix(int64(day)*secondsPerDay, 0)) {
			return
		}
	}
}
