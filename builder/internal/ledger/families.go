package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/records"
)

// Each stored event has the family that its product had when the order was last
// written. When the catalogue gives a variant another parent, the orders that have
// it are folded again.

// changing is State.Families while some orders have their new families and some do not.
const changing = 1

// refold brings the stored orders up to date with families.
func (l *Ledger) refold(ctx context.Context, b *count.Batch, families count.Families) error {
	if l.State.Families == families.Fingerprint {
		return nil
	}
	var probe [1]count.Event
	moved := func(product, family string) bool {
		probe[0].Product = product
		families.Assign(probe[:])
		return probe[0].Family != family
	}
	names, err := l.ordersWith(ctx, moved)
	if err != nil {
		return l.readFailure(ctx, err)
	}
	for step := range slices.Chunk(names, StepSize/2) {
		f := l.newFold(newChange(), families)
		for _, name := range step {
			f.touch(name)
		}
		if err := f.run(ctx, b); err != nil {
			return err
		}
	}
	l.State.Families = families.Fingerprint
	return nil
}

// ordersWith returns the orders whose newest copy has a product that is wanted.
// It reads only the segments that list such a product.
func (l *Ledger) ordersWith(ctx context.Context, wanted func(product, family string) bool) ([]string, error) {
	has := func(data []byte) (found bool, err error) {
		err = count.EachEvent(data, func(e *count.Event) { found = found || wanted(e.Product, e.Family) })
		return found, err
	}
	suspects := make(map[string]bool)
	for _, segment := range l.State.Segments {
		listed := !segment.Listed
		err := l.store.scan(ctx, key(productKind, segment.Commit), key(productKind, segment.Commit+1), func(_, page []byte) error {
			c := records.Cursor[string]{Rest: string(page)}
			for c.More() && !listed {
				listed = wanted(c.Text(), c.Text())
			}
			return c.Err
		})
		if prefix := segmentKey(segment.Commit, orderRecords.records); err == nil && listed {
			err = l.store.scan(ctx, prefix, segmentKey(segment.Commit, orderRecords.records+1), func(k, value []byte) error {
				found, err := has(value)
				if found {
					suspects[string(k[len(prefix):])] = true
				}
				return err
			})
		}
		if err != nil {
			return nil, err
		}
	}
	var names []string
	for step := range slices.Chunk(slices.Sorted(maps.Keys(suspects)), StepSize) {
		newest, err := l.find(ctx, orderRecords, step)
		if err != nil {
			return nil, err
		}
		for name, order := range newest {
			if found, _ := has(order.value); found { // the fold will report damage
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// Buyers returns who bought some products from an hour on. They must be whole families.
func (l *Ledger) Buyers(ctx context.Context, watched func(product string) bool, first int64) (count.Buyers, error) {
	names, err := l.ordersWith(ctx, func(product, _ string) bool { return watched(product) })
	if err != nil {
		return nil, l.readFailure(ctx, err)
	}
	orders, err := l.find(ctx, orderRecords, names)
	settlement, buyers := count.NewSettlement(l.State.Rules.counting()), make(count.Buyers)
	for name, order := range orders {
		events, decodeErr := l.decode(nil, name, order.value)
		settlement.Settler(0).Settle(events)
		err = cmp.Or(err, decodeErr)
	}
	if err != nil {
		return nil, l.readFailure(ctx, err)
	}
	return buyers, settlement.Finish(ctx, new(count.Account), buyers.Collector(watched, first))
}
