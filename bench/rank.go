package main

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/salesrank/salesrank/internal/rank"
	"github.com/salesrank/salesrank/internal/score"
	"github.com/salesrank/salesrank/internal/workload"
	"github.com/salesrank/salesrank/rankfile"
)

// duckDBRanking times only the statement that ranks. Its one output is a sum
// that depends on every rank, so DuckDB stores nothing.
const duckDBRanking = `
CREATE TABLE scores AS FROM read_csv('scores.csv', header = false,
	columns = {product: 'INTEGER', id: 'VARCHAR', key: 'HUGEINT', units: 'INTEGER', tag: 'INTEGER'});
CREATE TABLE members AS FROM read_csv('members.csv', header = false, columns = {product: 'INTEGER', category: 'INTEGER'});
SELECT epoch_us(now());
SELECT sum(rank * tag)::HUGEINT % 18446744073709551616 FROM (
	SELECT tag, row_number() OVER (PARTITION BY category ORDER BY key DESC, units DESC, id) AS rank
	FROM members JOIN scores USING (product));
SELECT epoch_us(now());
`

// tag is a product's weight in that sum.
func tag(id []byte) uint64 { return rankfile.Hash(id) & 0xffff }

func (b *bench) rank() error {
	shop := b.shop(workload.ASIN)
	products, lists := shop.Unranked(hourTime(1))
	runtime.GC()
	start := time.Now()
	ranked := rank.Rank(products, lists, score.Default.Measure)
	ours := time.Since(start)

	var file bytes.Buffer
	var w io.Writer = &file
	withDuckDB := b.withPeers && installed("duckdb")
	if !withDuckDB {
		w = io.Discard
	}
	start = time.Now()
	if _, err := ranked.Write(b.ctx, w, rankfile.Header{AsOf: hourTime(1)}, nil); err != nil {
		return err
	}
	table("From scores and memberships in memory to ranks", "", "time", "over ours")
	row("salesrank", elapsed(ours), ratio(1, 1))
	whole := ours + time.Since(start)
	row("salesrank, and encoding the rankfile", elapsed(whole), ratio(float64(whole), float64(ours)))
	if !withDuckDB {
		return nil
	}

	want, err := rankSum(file.Bytes())
	if err != nil {
		return err
	}
	if err := b.writeScores(shop); err != nil {
		return err
	}
	debug.FreeOSMemory()
	var report bytes.Buffer
	cmd := b.duckDB(b.ctx, duckDBRanking)
	cmd.Stdout = &report
	if _, _, err := timeCommand(cmd); err != nil {
		return err
	}
	var began, got, ended uint64
	if _, err := fmt.Sscan(report.String(), &began, &got, &ended); err != nil {
		return fmt.Errorf("DuckDB printed %q: %w", &report, err)
	}
	if got != want {
		return fmt.Errorf("DuckDB's ranks sum to %d, and ours to %d", got, want)
	}
	theirs := time.Duration(ended-began) * time.Microsecond
	row("DuckDB's `row_number()`, with the same ranks", elapsed(theirs), ratio(float64(theirs), float64(ours)))
	return nil
}

func rankSum(data []byte) (sum uint64, err error) {
	f, err := rankfile.Open(data)
	if err != nil {
		return 0, err
	}
	for p, err := range f.Products() {
		if err != nil {
			return 0, err
		}
		for _, place := range p.Places {
			sum += uint64(place.Rank) * tag(p.ID)
		}
	}
	return sum, nil
}

// writeScores writes the two tables that duckDBRanking reads. Memberships come
// with ancestors and overall already added.
func (b *bench) writeScores(shop *workload.Shop) error {
	return writeFile(filepath.Join(b.scratch, "scores.csv"), func(scores io.Writer) error {
		return writeFile(filepath.Join(b.scratch, "members.csv"), func(members io.Writer) error {
			var id, lines []byte
			var leaves, lists []int
			for total := range shop.Totals(hourTime(1)) {
				id = shop.AppendID(id[:0], total.Product)
				if _, err := fmt.Fprintf(scores, "%d,%s,%s,%d,%d\n", total.Product, id, total.Key, total.Units, tag(id)); err != nil {
					return err
				}
				leaves, lists, lines = shop.AppendLeaves(leaves[:0], total.Product), append(lists[:0], -1), lines[:0]
				for _, c := range leaves {
					for ; !slices.Contains(lists, c); c = shop.Categories()[c].Parent {
						lists = append(lists, c)
					}
				}
				for _, c := range lists {
					lines = append(strconv.AppendInt(lines, int64(total.Product), 10), ',')
					lines = append(strconv.AppendInt(lines, int64(c), 10), '\n')
				}
				if _, err := members.Write(lines); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
