package count

import (
	"encoding/binary"

	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/score"
)

// Amounts say what became of the units that were ordered.
type Amounts struct {
	Units     int64 // that count
	Retracted int64
	Capped    int64
}

// Add adds x to a.
func (a *Amounts) Add(x Amounts) {
	a.Units += x.Units
	a.Retracted += x.Retracted
	a.Capped += x.Capped
}

// Negated returns what cancels a.
func (a Amounts) Negated() Amounts { return Amounts{-a.Units, -a.Retracted, -a.Capped} }

// A Tally is some sales of one product in one hour, or a change to them.
// Tallies are only ever summed. One that is passed to a function is reused,
// with its slices, once the function returns.
type Tally struct {
	Product  []byte
	Category []byte // what its rows name, separated by "|"
	Hour     int64  // since 1970
	Amounts
}

// A tally's first byte holds its hour of the day, and says what is left out.
const (
	hourMask     = 0x1f
	categoryFlag = 0x20
	lossesFlag   = 0x40
)

// Tallies holds tallies at 3 bytes each beside their texts. The zero value is empty.
type Tallies struct{ Days }

// Add copies a tally.
func (t *Tallies) Add(tally *Tally) {
	day := score.Day(tally.Hour)
	pages := t.room(day)
	head := byte(tally.Hour - day*24)
	if len(tally.Category) > 0 {
		head |= categoryFlag
	}
	if tally.Retracted != 0 || tally.Capped != 0 {
		head |= lossesFlag
	}
	page := binary.AppendVarint(records.AppendText(append(pages.open, head), tally.Product), tally.Units)
	if head&categoryFlag != 0 {
		page = records.AppendText(page, tally.Category)
	}
	if head&lossesFlag != 0 {
		page = binary.AppendVarint(binary.AppendVarint(page, tally.Retracted), tally.Capped)
	}
	t.bytes += len(page) - len(pages.open)
	pages.open = page
}

// Read calls use with each of a day's tallies.
func (t *Tallies) Read(day int64, use func(*Tally)) error {
	for _, page := range t.Pages(day) {
		if err := ReadPage(day, page, use); err != nil {
			return err
		}
	}
	return nil
}

// ReadPage calls use with each tally in one of a day's pages.
func ReadPage(day int64, page []byte, use func(*Tally)) error {
	c := records.Cursor[[]byte]{Rest: page}
	var t Tally
	for c.More() {
		head := c.Uint()
		t = Tally{Hour: day*24 + int64(head&hourMask), Product: c.Text(), Amounts: Amounts{Units: c.Int()}}
		if head&categoryFlag != 0 {
			t.Category = c.Text()
		}
		if head&lossesFlag != 0 {
			t.Retracted, t.Capped = c.Int(), c.Int()
		}
		if c.Err != nil || head&hourMask >= 24 {
			return records.ErrDamaged
		}
		use(&t)
	}
	return nil
}

// A Slot is what tallies have in common if they can be merged into one.
type Slot struct {
	Hour              int64
	Product, Category string
}

// Sums merges tallies, at about 100 bytes for each slot.
type Sums map[Slot]Amounts

// Add adds a tally's amounts to its slot, and drops a slot that comes to nothing.
func (s Sums) Add(t *Tally) {
	slot := Slot{t.Hour, string(t.Product), string(t.Category)}
	sum := s[slot]
	if sum.Add(t.Amounts); sum == (Amounts{}) {
		delete(s, slot)
	} else {
		s[slot] = sum
	}
}
