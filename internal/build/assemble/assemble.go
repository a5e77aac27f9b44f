// Package assemble is the last step of every build: it gives each product its
// previous ranks, picks the movers and writes the rankfile.
package assemble

import (
	"fmt"
	"io"
	"time"

	"github.com/salesrank/salesrank/rankfile"
)

// Assembler writes one rankfile.
type Assembler struct {
	writer *rankfile.Writer

	previous *rankfile.File // nil if there is none, and then the rest is unused
	oldList  []int32        // by list: its number in previous, or -1
	oldRank  []uint32       // by that number: the rank of the product at hand
	old      []rankfile.Place
	relay    relay     // encodes beside the lookups, which cost about as much
	movers   []contest // by list
}

// New starts a rankfile, as [rankfile.NewWriter] does. With a previous version,
// which may be nil, the file has previous ranks and movers.
func New(w io.Writer, h rankfile.Header, categories []rankfile.Category, previous *rankfile.File) (*Assembler, error) {
	a := &Assembler{previous: previous}
	h.Previous = ""
	if previous != nil {
		if err := checkPrevious(previous, h); err != nil {
			return nil, err
		}
		h.Previous = previous.Version()
		a.oldList, a.oldRank = make([]int32, len(categories)), make([]uint32, len(previous.Categories()))
		a.movers = make([]contest, len(categories))
		for i, c := range categories {
			a.oldList[i] = -1
			if list, ok := previous.List(c.ID); ok {
				a.oldList[i] = int32(list)
			}
		}
	}
	var err error
	out := &heldOutput{w: w}
	if a.writer, err = rankfile.NewWriter(out, h, categories); err != nil {
		return nil, err
	}
	a.relay = relay{writer: a.writer, out: out}
	return a, nil
}

func checkPrevious(previous *rankfile.File, h rankfile.Header) error {
	old := previous.Header()
	if old.Name != h.Name {
		return fmt.Errorf("the previous version %s is of the ranking %q, not %q; give the same --name, or another --previous",
			previous.Version(), old.Name, h.Name)
	}
	if old.AsOf.After(h.AsOf) {
		return fmt.Errorf("the previous version %s is later than %s; give a later --at, or an earlier --previous",
			previous.Version(), h.AsOf.UTC().Format(time.RFC3339))
	}
	return nil
}

// Add takes the next product in ascending order of (hash, id), and leaves it as it is.
// What is wrong with it may be reported by a later call.
func (a *Assembler) Add(p *rankfile.Product) error {
	if a.previous == nil {
		return a.writer.Add(p)
	}
	places, err := a.relay.add(p)
	if err != nil {
		return err
	}
	// Both files are in hash order, so these lookups read the old one front to back.
	old, err := a.previous.AppendPlaces(a.old[:0], string(p.ID))
	if err != nil {
		return fmt.Errorf("the previous version %s: %w", a.previous.Version(), err)
	}
	for _, place := range old {
		a.oldRank[place.List] = place.Rank
	}
	for i := range places {
		place := &places[i]
		if int(place.List) >= len(a.oldList) {
			continue // for the writer to refuse
		}
		place.Previous = 0
		if list := a.oldList[place.List]; list >= 0 {
			place.Previous = a.oldRank[list]
		}
		if place.Previous == 0 || place.Rank < place.Previous {
			a.movers[place.List].enter(*place)
		}
	}
	for _, place := range old {
		a.oldRank[place.List] = 0
	}
	a.old = old
	return nil
}

// Finish completes the file and returns its version.
func (a *Assembler) Finish() (version string, err error) {
	if err := a.relay.flush(); err != nil {
		return "", err
	}
	movers := make([]rankfile.Movers, len(a.movers))
	for list := range movers {
		movers[list] = a.movers[list].result()
	}
	return a.writer.Finish(movers)
}
