package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/score"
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

// Fold commits a batch together with the State, and clears the batch.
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
	f.storePages(unitsKind, &b.Tallies.Days)
	f.storePages(titleKind, &b.Titles.Days)
	for _, k := range l.released {
		f.set(string(k), nil)
	}
	for hour, events := range b.Waiting {
		f.set(string(key(waitingKind, hour, f.commit)), events)
	}
	l.State.Newest, l.State.NewestTaken = max(l.State.Newest, b.Newest), max(l.State.NewestTaken, b.NewestTaken)
	l.released = nil
	b.Clear()
	if err := l.commit(ctx, f.change); err != nil {
		return err
	}
	return l.thin(ctx, f.replaced)
}

func (l *Ledger) commit(ctx context.Context, c *change) error {
	l.State.Commit++
	state, err := json.Marshal(&l.State)
	if err == nil {
		c.set(string(key(stateKind)), state)
		err = l.store.commit(ctx, c)
	}
	if err != nil {
		return l.unwritable(err)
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

	fresh    map[string][]count.Event // by order
	old      map[string][]count.Event // by order: those above, and their neighbours
	groups   map[string][]member      // the groups of the fresh orders, less those orders
	replaced map[recordKind]map[string]record
}

// A member is an order in a group. Whenever an order is written so are its
// groups, so they know its segment.
type member struct {
	order  string
	commit int64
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

func (f *fold) load(ctx context.Context) error {
	f.old, f.groups = make(map[string][]count.Event), make(map[string][]member)
	orders, err := f.find(ctx, orderRecords, slices.Collect(maps.Keys(f.fresh)))
	if err := cmp.Or(err, f.remember(orders)); err != nil {
		return err
	}
	var names []string
	for order, events := range f.fresh {
		names = appendGroups(appendGroups(names, events), f.old[order])
	}
	groups, err := f.find(ctx, groupRecords, names)
	if err != nil {
		return err
	}
	f.replaced = map[recordKind]map[string]record{orderRecords: orders, groupRecords: groups}

	byCommit := make(map[int64][]string)
	for g, record := range groups {
		members, err := decodeMembers(record.value)
		if err != nil {
			return err
		}
		f.groups[g] = slices.DeleteFunc(members, func(m member) bool { return f.fresh[m.order] != nil })
		for _, m := range f.groups[g] {
			byCommit[m.commit] = append(byCommit[m.commit], m.order)
		}
	}
	neighbours, err := f.fetch(ctx, orderRecords, byCommit)
	return cmp.Or(err, f.remember(neighbours))
}

// remember adds orders to f.old, but for those that are forgotten and only wait
// for their segment to go.
func (f *fold) remember(orders map[string]record) error {
	for order, record := range orders {
		events, err := count.DecodeEvents(nil, record.value)
		if err != nil || len(events) == 0 {
			return records.ErrDamaged
		} else if newestHour(events) < f.State.Kept {
			continue
		}
		for i := range events {
			events[i].Order = order
		}
		f.old[order] = events
	}
	return nil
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

// storeOrders writes a segment: the orders that have fresh events, and their groups.
func (f *fold) storeOrders() {
	if len(f.fresh) == 0 {
		return
	}
	orders, groups := make(map[string][]byte, len(f.fresh)), make(map[string][]byte, len(f.fresh))
	for g, members := range f.groups {
		for _, m := range members {
			if f.old[m.order] != nil {
				groups[g] = m.append(groups[g])
			}
		}
	}
	growing, newest := f.State.Positions.Growing(), f.State.Kept
	var names []string
	for order, fresh := range f.fresh {
		events := count.Compact(append(f.old[order], fresh...), func(source int64) bool { return growing[source] })
		var value []byte
		for _, e := range events {
			e.Order = "" // the key has it
			value = e.Append(value)
		}
		orders[order], newest = value, max(newest, newestHour(events))
		names = appendGroups(names[:0], events)
		for _, g := range names {
			groups[g] = member{order, f.commit}.append(groups[g])
		}
	}
	f.setRecords(f.commit, orderRecords, orders)
	f.setRecords(f.commit, groupRecords, groups)
	f.State.Segments = append(f.State.Segments, Segment{f.commit, len(orders) + len(groups), newest})
}

func newestHour(events []count.Event) int64 {
	newest := events[0].Time
	for i := range events {
		newest = max(newest, events[i].Time)
	}
	return score.Hour(newest)
}

func (f *fold) storePages(kind byte, tallies *count.Days) {
	for _, day := range tallies.All() {
		if day >= score.Day(f.State.Kept) {
			for i, page := range tallies.Pages(day) {
				f.set(string(key(kind, day, f.commit, int64(i))), page)
			}
		}
	}
}

func (m member) append(list []byte) []byte {
	return records.AppendText(binary.AppendUvarint(list, uint64(m.commit)), m.order)
}

func decodeMembers(list []byte) (members []member, err error) {
	c := records.Cursor[[]byte]{Rest: list}
	for c.More() {
		members = append(members, member{commit: int64(c.Uint()), order: string(c.Text())})
	}
	return members, c.Err
}
