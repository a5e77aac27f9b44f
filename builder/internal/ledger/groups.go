package ledger

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/records"
)

// A group holds the orders in which one buyer has one product, or its variants.
// These are the orders that bear on each other, by the cap and by credit notes.
// A group is named by a hash. If two share a name, a fold only loads more than it needs.
type group uint64

func (g group) name() string { return string(binary.BigEndian.AppendUint64(nil, uint64(g))) }

// appendGroups appends the groups that an order's events put it in, some of them twice.
func appendGroups(groups []group, events []count.Event) []group {
	add := func(buyer string, e *count.Event) {
		if buyer != "" && e.Product != "" {
			groups = append(groups, group(xxhash.Sum64String(buyer+cmp.Or(e.Family, e.Product))))
		}
	}
	for i := range events {
		add(events[i].Buyer, &events[i])
		if events[i].Is(count.IsHeader) {
			for line := range events {
				add(events[i].Buyer, &events[line])
			}
		}
	}
	return groups
}

func distinct(groups []group) []group {
	slices.Sort(groups)
	return slices.Compact(groups)
}

// A member is an order in a group. Whenever an order is written so are its
// groups, so they know its segment.
type member struct {
	order  string
	commit int64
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
