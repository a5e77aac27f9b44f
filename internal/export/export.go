// Package export writes a version's lists as CSV, for programs or for
// spreadsheets, or as a workbook.
package export

import (
	"context"
	"fmt"
	"io"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/salesrank/salesrank/client"
)

// Options choose the rows and their spelling.
type Options struct {
	Categories  []string // none: all, in the order of the tree
	Top         int      // rows of each list; 0: all
	Names       bool     // add category_name and title
	Spreadsheet bool     // write CSV that a spreadsheet can open safely
}

const (
	chunkRows = 2048
	sheetRows = 1<<20 - 1 // what Excel loads below a header
)

// list is a category and how many of its rows to write.
type list struct {
	id   string
	rows int
}

// page returns up to size rows from the one at first, which is a multiple of size.
func (l list) page(s *client.Snapshot, first, size int) (client.Page, error) {
	page, err := s.Page(l.id, first/size+1, size)
	page.Rows = page.Rows[:min(len(page.Rows), l.rows-first)]
	return page, err
}

// Write streams the lists to w as CSV. It formats on every core, in constant
// memory.
func Write(ctx context.Context, w io.Writer, s *client.Snapshot, o Options) error {
	lists, err := o.choose(s)
	if err != nil {
		return err
	}
	if _, err := w.Write(o.header()); err != nil {
		return err
	}

	buffers := sync.Pool{New: func() any { return new([]byte) }}
	chunks := make(chan chan *[]byte, 2*runtime.GOMAXPROCS(0)) // in the order of the output
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(chunks)
		for _, l := range lists {
			size := min(l.rows, chunkRows)
			for first := 0; first < l.rows; first += size {
				chunk := make(chan *[]byte, 1)
				select {
				case chunks <- chunk:
				case <-ctx.Done():
					return context.Cause(ctx)
				}
				group.Go(func() error {
					page, err := l.page(s, first, size)
					if err != nil {
						return err
					}
					buf := buffers.Get().(*[]byte)
					*buf = o.appendPage((*buf)[:0], page)
					chunk <- buf
					return nil
				})
			}
		}
		return nil
	})
	group.Go(func() error {
		for chunk := range chunks {
			select {
			case buf := <-chunk:
				if _, err := w.Write(*buf); err != nil {
					return err
				}
				buffers.Put(buf)
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		return nil
	})
	return group.Wait()
}

// choose finds every fault in the options before a byte is written.
func (o Options) choose(s *client.Snapshot) ([]list, error) {
	ids := o.Categories
	if len(ids) == 0 {
		for c := range s.Categories() {
			ids = append(ids, c.ID)
		}
	}
	lists, total := make([]list, len(ids)), 0
	for i, id := range ids {
		page, err := s.Page(id, 1, 1)
		if err != nil {
			return nil, err
		}
		if lists[i] = (list{id, page.Total}); o.Top > 0 {
			lists[i].rows = min(page.Total, o.Top)
		}
		total += lists[i].rows
	}
	if o.Spreadsheet && total > sheetRows {
		return nil, fmt.Errorf("%d rows are more than the %d that Excel loads; choose fewer with --top or --category", total, sheetRows)
	}
	return lists, nil
}

func (o Options) columns() []string {
	names := []string{"category", "rank", "product", "score", "units", "previous"}
	if o.Names {
		names = append(names, "category_name", "title")
	}
	return names
}

func (o Options) header() []byte {
	var line []byte
	if o.Spreadsheet {
		line = append(line, "\ufeff"...) // or Excel assumes a legacy encoding
	}
	return o.endLine(append(line, strings.Join(o.columns(), ",")...))
}

func (o Options) appendPage(dst []byte, page client.Page) []byte {
	category, name := o.appendText(nil, page.Category), o.appendText(nil, page.Name)
	score, scoreText := math.NaN(), make([]byte, 0, 32) // long runs of rows share one
	for i := range page.Rows {
		row := &page.Rows[i]
		dst = append(append(dst, category...), ',')
		dst = append(strconv.AppendInt(dst, int64(row.Rank), 10), ',')
		dst = append(o.appendText(dst, row.Product), ',')
		if row.HasScore {
			if row.Score != score {
				score, scoreText = row.Score, strconv.AppendFloat(scoreText[:0], row.Score, 'f', -1, 64)
			}
			dst = append(dst, scoreText...)
		}
		if dst = append(dst, ','); row.HasUnits {
			dst = strconv.AppendInt(dst, row.Units, 10)
		}
		if dst = append(dst, ','); row.Previous > 0 {
			dst = strconv.AppendInt(dst, int64(row.Previous), 10)
		}
		if o.Names {
			dst = append(append(append(dst, ','), name...), ',')
			dst = o.appendText(dst, row.Title)
		}
		dst = o.endLine(dst)
	}
	return dst
}

func (o Options) appendText(dst []byte, text string) []byte {
	if o.Spreadsheet {
		text = asText(text)
	}
	return appendField(dst, text)
}

func (o Options) endLine(dst []byte) []byte {
	if o.Spreadsheet {
		dst = append(dst, '\r')
	}
	return append(dst, '\n')
}
