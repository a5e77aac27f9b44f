package ledger

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/score"
)

// Release gives a batch the waiting rows that are before its cutoff, and
// returns their number. They leave the ledger when the batch is folded.
func (l *Ledger) Release(ctx context.Context, b *count.Batch) (rows int, err error) {
	err = l.store.scan(ctx, key(waitingKind), key(waitingKind, score.Hour(b.Cutoff)), func(key, value []byte) error {
		n, err := b.Resume(value)
		rows, l.released = rows+n, append(l.released, slices.Clone(key))
		return err
	})
	if err != nil {
		return 0, l.damaged(err)
	}
	return rows, nil
}

// Fold commits a batch together with the State, and clears the batch. Its cost
// follows the size of the batch, not that of the ledger.
func (l *Ledger) Fold(ctx context.Context, b *count.Batch) error {
	fresh, err := b.Log.Drain()
	if err != nil {
		return err
	}
	f := &fold{Ledger: l, fresh: byOrder(fresh), change: newChange(), commit: l.State.Commit + 1}
	if err := f.load(ctx); err != nil {
		return l.damaged(err)
	}
	if err := f.settle(ctx, b); err != nil {
		return err
	}
	f.storeOrders()
	f.storePages(unitsKind, &b.Tallies)
	f.storePages(titleKind, &b.Titles)
	for _, k := range l.released {
		f.set(string(k), nil)
	}
	for hour, events := range b.Waiting {
		f.set(string(key(waitingKind, hour, f.commit)), events)
	}
	l.State.Newest, l.State.NewestTaken = max(l.State.Newest, b.Newest), max(l.State.NewestTaken, b.NewestTaken)
	l.released = nil
	b.Clear()
	return l.commit(ctx, f.change)
}

func (l *Ledger) commit(ctx context.Context, c *change) error {
	l.State.Commit++
	state, err := json.Marshal(&l.State)
	if err == nil {
		c.set(string(key(stateKind)), state)
		err = l.store.commit(ctx, c)
	}
	if err != nil {
		return fmt.Errorf("cannot write the ledger %s: %w", l.dir, err)
	}
	return nil
}

// A fold works out what some fresh events change.
//
// An event bears on its own order and, by the cap and by credit notes, on the
// other orders in which its buyer has its product. The fold loads those, and
// settles them twice, without and with the fresh events. Whatever else they
// hold may lack its own neighbours, but it does so both times, and so drops out
// of the difference.
type fold struct {
	*Ledger
	*change
	commit int64

	fresh  map[string][]count.Event // by order
	old    map[string][]count.Event // by order: those above, and their neighbours
	groups map[string][]byte        // by group, its orders
}

func byOrder(events []count.Event) map[string][]count.Event {
	orders := make(map[string][]count.Event, len(events))
	for i, e := range events {
		if others := orders[e.Order]; others != nil {
			orders[e.Order] = append(others, e)
		} else {
			orders[e.Order] = events[i : i+1 : i+1]
		}
	}
	return orders
}

// group names the orders in which one buyer has one product. If two groups
// share a name, a fold only loads more than it needs.
func group(e *count.Event) string {
	return string(binary.BigEndian.AppendUint64(nil, xxhash.Sum64String(e.Buyer+e.Product)))
}

// appendGroups appends the groups that an order's events put it in.
func appendGroups(groups []string, events []count.Event) []string {
	first := len(groups)
	for i := range events {
		if e := &events[i]; e.Buyer != "" && e.Product != "" {
			groups = append(groups, group(e))
		}
	}
	slices.Sort(groups[first:])
	return groups[:first+len(slices.Compact(groups[first:]))]
}

func (f *fold) load(ctx context.Context) (err error) {
	f.old = make(map[string][]count.Event)
	if err := f.loadOrders(ctx, f.old, slices.Collect(maps.Keys(f.fresh))); err != nil {
		return err
	}
	var groups []string
	for order, events := range f.fresh {
		groups = appendGroups(appendGroups(groups, events), f.old[order])
	}
	if f.groups, err = f.store.getAll(ctx, buyerKind, groups); err != nil {
		return err
	}
	var neighbours []string
	for _, list := range f.groups {
		if neighbours, err = decodeNames(neighbours, list); err != nil {
			return err
		}
	}
	return f.loadOrders(ctx, f.old, slices.DeleteFunc(neighbours, func(order string) bool { return f.fresh[order] != nil }))
}

// loadOrders adds to dst the events of those orders that the ledger has.
func (l *Ledger) loadOrders(ctx context.Context, dst map[string][]count.Event, orders []string) error {
	values, err := l.store.getAll(ctx, orderKind, orders)
	for order, value := range values {
		if dst[order], err = count.DecodeEvents(nil, value); err != nil {
			break
		}
		for i := range dst[order] {
			dst[order][i].Order = order
		}
	}
	return err
}

// settle adds to the batch's tallies the difference that the fresh events make.
func (f *fold) settle(ctx context.Context, b *count.Batch) error {
	var before, after count.Log
	for _, events := range f.old {
		for i := range events {
			before.Add(&events[i])
			after.Add(&events[i])
		}
	}
	for _, events := range f.fresh {
		for i := range events {
			after.Add(&events[i])
		}
	}
	difference := make(count.Sums, len(f.fresh))
	buyerCap := f.State.Rules.BuyerCap
	if err := before.Settle(ctx, buyerCap, &b.Account, func(t *count.Tally) {
		t.Amounts = t.Negated()
		difference.Add(t)
	}); err != nil {
		return err
	}
	if err := after.Settle(ctx, buyerCap, &b.Account, difference.Add); err != nil {
		return err
	}
	for slot, amounts := range difference {
		b.Tally(&count.Tally{Product: []byte(slot.Product), Category: []byte(slot.Category), Hour: slot.Hour, Amounts: amounts})
	}
	return nil
}

// storeOrders writes the orders that have fresh events, and their places in the
// indexes by buyer and by time.
func (f *fold) storeOrders() {
	growing := f.State.Positions.Growing()
	joined := make(map[string][]byte, len(f.fresh)) // the groups that gain an order
	byHour := make(map[int64][]byte)
	var had, has []string
	for order, fresh := range f.fresh {
		old := f.old[order]
		events := count.Compact(append(old, fresh...), func(source int64) bool { return growing[source] })
		var value []byte
		for _, e := range events {
			e.Order = "" // the key has it
			value = e.Append(value)
		}
		f.set(string(orderKind)+order, value)

		had, has = appendGroups(had[:0], old), appendGroups(has[:0], fresh)
		for _, g := range has {
			if _, member := slices.BinarySearch(had, g); !member {
				if joined[g] == nil {
					joined[g] = f.groups[g]
				}
				joined[g] = appendName(joined[g], order)
			}
		}
		if hour := newestHour(events); old == nil || hour != newestHour(old) {
			byHour[hour] = appendName(byHour[hour], order)
		}
	}
	for g, orders := range joined {
		f.set(string(buyerKind)+g, orders)
	}
	for hour, orders := range byHour {
		f.set(string(key(timeKind, hour, f.commit)), orders)
	}
}

func newestHour(events []count.Event) int64 {
	newest := events[0].Time
	for i := range events {
		newest = max(newest, events[i].Time)
	}
	return score.Hour(newest)
}

func (f *fold) storePages(kind byte, tallies *count.Tallies) {
	for _, day := range tallies.Days() {
		if day >= score.Day(f.State.Kept) {
			for i, page := range tallies.Pages(day) {
				f.set(string(key(kind, day, f.commit, int64(i))), page)
			}
		}
	}
}

func appendName(list []byte, name string) []byte {
	return append(binary.AppendUvarint(list, uint64(len(name))), name...)
}

func decodeNames(dst []string, list []byte) ([]string, error) {
	for len(list) > 0 {
		length, n := binary.Uvarint(list)
		if n <= 0 || length > uint64(len(list)-n) {
			return nil, count.ErrDamaged
		}
		dst, list = append(dst, string(list[n:][:length])), list[n+int(length):]
	}
	return dst, nil
}
