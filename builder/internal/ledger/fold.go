package ledger

import (
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/parallel"
	"github.com/salesrank/salesrank/internal/score"
)

// A fold works out what some orders' fresh events, or new families, change.
//
// An order bears on the others in its groups. The fold loads those neighbours,
// and settles all of them twice: as they were, and as they are now. Whatever else
// a neighbour holds may lack its own neighbours, but it does so both times, and so
// drops out of the difference.
type fold struct {
	*Ledger
	*change
	commit   int64
	families count.Families

	orders     []touched
	index      map[string]int    // into orders
	groups     map[string][]byte // those that the orders were or will be in, less the orders
	neighbours map[string]record
	replaced   map[recordKind]map[string]record
}

// A touched order is one that a fold writes. Its events are encoded without the order's name.
type touched struct {
	name             string
	old, fresh, kept []byte
	groups           []group // that it will be in
}

func (l *Ledger) newFold(c *change, families count.Families) *fold {
	return &fold{Ledger: l, change: c, commit: l.State.Commit + 1, families: families, index: make(map[string]int)}
}

func (f *fold) touch(name string) *touched {
	i, ok := f.index[name]
	if !ok {
		i, f.orders = len(f.orders), append(f.orders, touched{name: name})
		f.index[name] = i
	}
	return &f.orders[i]
}

// add takes fresh events.
func (f *fold) add(data []byte) error {
	var encoded []byte
	return count.EachEvent(data, func(e *count.Event) {
		order := f.touch(e.Order)
		e.Order = ""
		encoded = e.Append(encoded[:0])
		order.fresh = append(order.fresh, encoded...)
	})
}

// run commits the fold, with the batch's tallies and titles.
func (f *fold) run(ctx context.Context, b *count.Batch) error {
	if err := f.load(ctx); err != nil {
		return f.readFailure(ctx, err)
	}
	if err := f.settle(ctx, b); err != nil {
		return f.readFailure(ctx, err)
	}
	f.storePages(unitsKind, &b.Tallies.Days)
	f.storePages(titleKind, &b.Titles.Days)
	b.Clear()
	if err := f.Ledger.commit(ctx, f.change); err != nil {
		return err
	}
	return f.thin(ctx, f.replaced)
}

// decode appends an order's events, or none if the order is forgotten and only
// waits for its segment to go.
func (l *Ledger) decode(dst []count.Event, name string, data []byte) ([]count.Event, error) {
	events, err := decodeOrder(dst, name, data)
	if err != nil || newestHour(events[len(dst):]) < l.State.Kept {
		return dst, err
	}
	return events, nil
}

func decodeOrder(dst []count.Event, name string, data []byte) ([]count.Event, error) {
	events, err := count.DecodeEvents(dst, data)
	for i := len(dst); i < len(events); i++ {
		events[i].Order = name
	}
	return events, err
}

func newestHour(events []count.Event) int64 {
	var newest int64
	for i := range events {
		newest = max(newest, events[i].Time, events[i].Origin)
	}
	return score.Hour(newest)
}

// both calls use with a touched order's events as they were, and then as they are.
// It returns events, for use again.
func (f *fold) both(events []count.Event, o *touched, use func(events []count.Event, now bool)) (_ []count.Event, err error) {
	if events, err = f.decode(events[:0], o.name, o.old); err != nil {
		return nil, err
	}
	use(events, false)
	if events, err = decodeOrder(events, o.name, o.fresh); err != nil {
		return nil, err
	}
	f.families.Assign(events)
	use(events, true)
	return events, nil
}

// load reads the touched orders' old events, their groups and their neighbours.
func (f *fold) load(ctx context.Context) error {
	f.groups = make(map[string][]byte, len(f.orders))
	if len(f.State.Segments) == 0 && f.overlay == nil {
		return nil
	}
	orders, err := f.find(ctx, orderRecords, slices.Collect(maps.Keys(f.index)))
	if err != nil {
		return err
	}
	var wanted []group
	var events []count.Event
	for i := range f.orders {
		o := &f.orders[i]
		o.old = orders[o.name].value
		if events, err = f.both(events, o, func(events []count.Event, _ bool) { wanted = appendGroups(wanted, events) }); err != nil {
			return err
		}
	}
	var names []string
	for _, g := range distinct(wanted) {
		names = append(names, g.name())
	}
	groups, err := f.find(ctx, groupRecords, names)
	if err != nil {
		return err
	}
	f.replaced = map[recordKind]map[string]record{orderRecords: orders, groupRecords: groups}

	others, byCommit := make(map[string][]member), make(map[int64][]string)
	for name, g := range groups {
		members, err := decodeMembers(g.value)
		if err != nil {
			return err
		}
		others[name] = slices.DeleteFunc(members, func(m member) bool { _, ok := f.index[m.order]; return ok })
		for _, m := range others[name] {
			byCommit[m.commit] = append(byCommit[m.commit], m.order)
		}
	}
	if f.neighbours, err = f.fetch(ctx, orderRecords, byCommit); err != nil {
		return err
	}
	for name, members := range others {
		list := []byte{} // even an empty group is written, to hide its old members
		for _, m := range members {
			if _, onDisk := f.neighbours[m.order]; onDisk {
				list = m.append(list)
			}
		}
		f.groups[name] = list
	}
	return nil
}

// settle adds the difference to the batch's tallies, and writes the segment.
func (f *fold) settle(ctx context.Context, b *count.Batch) error {
	if len(f.orders) == 0 {
		return nil
	}
	const ordersAJob = 1024
	before, after := count.NewSettlement(f.State.Rules.counting()), count.NewSettlement(f.State.Rules.counting())
	neighbours, growing := slices.Collect(maps.Keys(f.neighbours)), f.State.Positions.Growing()
	workers := make([]foldWorker, runtime.GOMAXPROCS(0))
	for i := range workers {
		workers[i] = foldWorker{fold: f, before: before.Settler(i), after: after.Settler(i), growing: growing}
	}
	total := len(f.orders) + len(neighbours)
	err := parallel.Each(ctx, len(workers), (total+ordersAJob-1)/ordersAJob, func(worker, job int) (err error) {
		for i := job * ordersAJob; i < min((job+1)*ordersAJob, total) && err == nil; i++ {
			if i < len(f.orders) {
				err = workers[worker].settleTouched(&f.orders[i])
			} else {
				err = workers[worker].settleNeighbour(neighbours[i-len(f.orders)])
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	f.storeSegment(workers)

	difference := make(count.Sums, len(f.orders))
	if err := before.Finish(ctx, new(count.Account), func(t *count.Tally, _ string) {
		t.Amounts = t.Negated()
		difference.Add(t)
	}); err != nil {
		return err
	}
	if err := after.Finish(ctx, &b.Account, func(t *count.Tally, _ string) { difference.Add(t) }); err != nil {
		return err
	}
	for slot, amounts := range difference {
		b.Tally(&count.Tally{Product: []byte(slot.Product), Category: []byte(slot.Category), Hour: slot.Hour, Amounts: amounts})
	}
	return nil
}

// A foldWorker settles orders on one goroutine.
type foldWorker struct {
	*fold
	before, after *count.Settler
	growing       map[int64]bool

	events, kept []count.Event
	encoded      []byte
	products     []byte // of the orders that it keeps, each with its family
	newest       int64  // hour
}

func (w *foldWorker) settleNeighbour(name string) (err error) {
	w.events, err = w.decode(w.events[:0], name, w.neighbours[name].value)
	w.before.Settle(w.events)
	w.after.Settle(w.events)
	return err
}

func (w *foldWorker) settleTouched(o *touched) (err error) {
	w.events, err = w.both(w.events, o, func(events []count.Event, now bool) {
		if now {
			w.after.Settle(events)
		} else {
			w.before.Settle(events)
		}
	})
	if err != nil {
		return err
	}
	w.kept, w.encoded = w.after.AppendKept(w.kept[:0], w.growing), w.encoded[:0]
	for i := range w.kept {
		e := &w.kept[i]
		e.Order = "" // the key has it
		w.encoded, w.products = e.Append(w.encoded), records.AppendText(records.AppendText(w.products, e.Product), e.Family)
	}
	o.kept, o.fresh, o.groups = append([]byte{}, w.encoded...), nil, distinct(appendGroups(nil, w.kept))
	w.newest = max(w.newest, newestHour(w.kept))
	return nil
}

// storeSegment writes the touched orders, and their groups.
func (f *fold) storeSegment(workers []foldWorker) {
	orders := make(map[string][]byte, len(f.orders))
	for _, o := range f.orders {
		orders[o.name] = o.kept
		for _, g := range o.groups {
			name := g.name()
			f.groups[name] = member{o.name, f.commit}.append(f.groups[name])
		}
	}
	if f.overlay != nil {
		maps.Copy(f.overlay.records[orderRecords], orders)
		maps.Copy(f.overlay.records[groupRecords], f.groups)
		return
	}
	f.setRecords(f.commit, orderRecords, orders)
	f.setRecords(f.commit, groupRecords, f.groups)
	segment := Segment{Commit: f.commit, Records: len(orders) + len(f.groups), Newest: f.State.Kept, Listed: true}
	for i, w := range workers {
		if segment.Newest = max(segment.Newest, w.newest); len(w.products) > 0 {
			f.set(string(key(productKind, f.commit, int64(i))), w.products)
		}
	}
	f.State.Segments = append(f.State.Segments, segment)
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
