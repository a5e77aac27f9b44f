package ledger

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/score"
)

// Tallies calls use with the changes to a day's units that came after a commit.
func (l *Ledger) Tallies(ctx context.Context, day, after int64, use func(*count.Tally)) error {
	return l.readTallies(ctx, day, after, math.MaxInt64-1, use)
}

// Titles calls use with the titles on a day's sales.
func (l *Ledger) Titles(ctx context.Context, day int64, use func(count.Title)) error {
	return l.readPages(ctx, titleKind, day, 0, math.MaxInt64-1, func(page []byte) error { return count.ReadTitles(day, page, use) })
}

func (l *Ledger) readTallies(ctx context.Context, day, after, last int64, use func(*count.Tally)) error {
	return l.readPages(ctx, unitsKind, day, after, last, func(page []byte) error { return count.ReadPage(day, page, use) })
}

func (l *Ledger) readPages(ctx context.Context, kind byte, day, after, last int64, use func(page []byte) error) error {
	err := l.store.scan(ctx, key(kind, day, after+1), key(kind, day, last+1), func(_, page []byte) error { return use(page) })
	return l.readFailure(ctx, err)
}

const totalsFormat = 1

// A snapshot says which sums the totals file holds. It starts the file, and is
// followed by the length and bytes of each part, and by a CRC32C of all that.
type snapshot struct {
	Format, Commit   int64
	HalfLife, Window int64
	AsOf             int64
}

func (s snapshot) rules() score.Rules {
	return score.Rules{Measure: score.Decay, HalfLife: int(s.HalfLife), Window: int(s.Window)}
}

// Totals returns each product's sums over the window as of a time, which the
// ledger must cover. It starts from the totals file, takes off the days that
// have left the window and adds the commits since.
func (l *Ledger) Totals(ctx context.Context, rules score.Rules, asOf time.Time) (*count.Totals, error) {
	scale := score.NewScale(rules, asOf)
	totals, from := l.readSnapshot(rules, scale)
	moved := from.Commit == 0
	if !moved {
		old := score.NewScale(from.rules(), time.Unix(from.AsOf, 0))
		if moved = old.First != scale.First; moved {
			if err := l.slide(ctx, totals, from.Commit, old, scale); err != nil {
				return nil, err
			}
		}
	}

	added, err := totals.AddWindow(ctx, scale, func(day int64, use func(*count.Tally)) error {
		return l.Tallies(ctx, day, from.Commit, use)
	})
	if err != nil {
		return nil, err
	}

	// Adding a tally again costs about as much as writing 200 bytes.
	if l.trial == nil && (moved || added*200 > totals.Bytes()) {
		s := snapshot{totalsFormat, l.State.Commit, int64(rules.HalfLife), int64(rules.Window), asOf.Unix()}
		if err := l.writeSnapshot(s, totals); err != nil {
			return nil, l.unwritable(err)
		}
	}
	return totals, nil
}

// slide turns totals, which hold the commits up to last on the old scale, into
// those of a later window.
func (l *Ledger) slide(ctx context.Context, totals *count.Totals, last int64, old, scale *score.Scale) error {
	for day := score.Day(old.First); day < score.Day(scale.First); day++ {
		if err := l.readTallies(ctx, day, 0, last, func(t *count.Tally) { totals.AddTally(t, old, -1) }); err != nil {
			return err
		}
		if err := totals.Sum(ctx); err != nil {
			return err
		}
	}
	shift := uint(scale.Landmark() - old.Landmark())
	return totals.Rewrite(ctx, func(t *count.Total) bool {
		t.Key = t.Key.ShiftRight(shift)
		return true
	})
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// readSnapshot returns the totals file, or empty totals as of commit 0 if it is
// missing, damaged or further from scale than starting afresh would be.
func (l *Ledger) readSnapshot(rules score.Rules, scale *score.Scale) (*count.Totals, snapshot) {
	totals := new(count.Totals)
	s, err := l.readTotalsFile(totals, func(s snapshot) bool {
		if s.Format != totalsFormat || s.Commit > l.State.Commit || s.HalfLife != int64(rules.HalfLife) || s.rules().Check() != nil {
			return false
		}
		first := s.rules().FirstHour(time.Unix(s.AsOf, 0))
		return l.State.Kept <= first && first <= scale.First && scale.First-first <= s.Window*24/2
	})
	if err != nil {
		return new(count.Totals), snapshot{}
	}
	return totals, s
}

func (l *Ledger) readTotalsFile(totals *count.Totals, fit func(snapshot) bool) (s snapshot, err error) {
	f, err := os.Open(filepath.Join(l.files, totalsFile))
	if err != nil {
		return s, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return s, err
	}
	crc := crc32.New(castagnoli)
	r := io.TeeReader(bufio.NewReader(f), crc)
	if binary.Read(r, binary.LittleEndian, &s) != nil || !fit(s) {
		return s, errors.New("the totals are of no use to this run")
	}
	for i := range totals.Parts {
		var length uint64
		if binary.Read(r, binary.LittleEndian, &length) != nil || length > uint64(info.Size()) {
			return s, records.ErrDamaged
		}
		totals.Parts[i] = make([]byte, length)
		if _, err := io.ReadFull(r, totals.Parts[i]); err != nil {
			return s, err
		}
	}
	var stored uint32
	if sum := crc.Sum32(); binary.Read(r, binary.LittleEndian, &stored) != nil || stored != sum {
		return s, records.ErrDamaged
	}
	return s, nil
}

func (l *Ledger) writeSnapshot(s snapshot, totals *count.Totals) error {
	return disk.Write(filepath.Join(l.files, totalsFile), 0o600, func(file io.Writer) error {
		buffer, crc := bufio.NewWriter(file), crc32.New(castagnoli)
		w := io.MultiWriter(crc, buffer) // an error sticks in buffer
		_ = binary.Write(w, binary.LittleEndian, s)
		for _, part := range totals.Parts {
			_ = binary.Write(w, binary.LittleEndian, uint64(len(part)))
			_, _ = w.Write(part)
		}
		_ = binary.Write(buffer, binary.LittleEndian, crc.Sum32())
		return buffer.Flush()
	})
}
