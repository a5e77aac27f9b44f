package table

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/salesrank/salesrank/internal/message"
)

// Limits on a workbook's unpacked parts.
const (
	maxWorkbookSize = 4 << 30
	maxFrameSize    = 32 << 20  // of those that hold no cells, which the library keeps in memory
	heldCellsSize   = 128 << 20 // of those that do, beyond which it keeps them in temporary files
)

// unreadParts begin the names of parts that can be large and say nothing of a cell.
var unreadParts = []string{
	"xl/media/", "xl/drawings/", "xl/charts/", "xl/embeddings/", "xl/pivotcache/", "xl/model/",
	"xl/externallinks/", "xl/calcchain.", "xl/comments", "xl/threadedcomments/", "customxml/",
}

// loadWorkbook gives the library only the parts that it needs, and checks them
// first: it takes a damaged sheet for one that ends there.
func loadWorkbook(f io.ReaderAt, size int64) (*excelize.File, error) {
	archive, err := zip.NewReader(f, size)
	if err != nil {
		return nil, fmt.Errorf("not a whole .xlsx workbook; copy or export it again: %w", err)
	}
	parts := slices.DeleteFunc(archive.File, func(part *zip.File) bool {
		name := partName(part)
		return !strings.HasSuffix(name, ".xml") && !strings.HasSuffix(name, ".rels") ||
			slices.ContainsFunc(unreadParts, func(start string) bool { return strings.HasPrefix(name, start) })
	})
	var total, frame, withCells uint64
	for _, part := range parts {
		size := min(part.UncompressedSize64, maxWorkbookSize+1) // package zip holds a part to its size
		if total += size; recordDepth(part) == 0 {
			frame += size
		} else {
			withCells++
		}
	}
	switch {
	case total > maxWorkbookSize:
		return nil, fmt.Errorf("the workbook unpacks to more than the limit of %d GiB; save it as CSV", maxWorkbookSize>>30)
	case frame > maxFrameSize:
		return nil, fmt.Errorf("the workbook's styles and settings unpack to more than the limit of %d MiB; save it as CSV", maxFrameSize>>20)
	case !slices.ContainsFunc(parts, func(part *zip.File) bool { return partName(part) == "_rels/.rels" }):
		return nil, errNotWorkbook
	}
	var needed bytes.Buffer
	w := zip.NewWriter(&needed)
	for _, part := range parts {
		edits, err := checkPart(part)
		if err != nil {
			return nil, fmt.Errorf("damaged workbook: %s: %v; export it again, or save it as CSV", message.QuoteIfOdd(part.Name), err) //nolint:errorlint // an EOF here is no cut-off file
		}
		if err := copyPart(w, part, edits); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	file, err := excelize.OpenReader(&needed, excelize.Options{
		UnzipSizeLimit:    maxWorkbookSize,
		UnzipXMLSizeLimit: int64(min(heldCellsSize/max(withCells, 1), excelize.StreamChunkSize)),
	})
	if err != nil && file != nil {
		_ = file.Close() // for its temporary files
	}
	return file, err
}

var errNotWorkbook = errors.New("this zip archive is not an .xlsx workbook; unpack it, or save it as .xlsx or CSV")

func partName(part *zip.File) string { return strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/")) }

// recordDepth returns how many elements enclose a part's rows or strings, or 0
// for a part that the library reads whole.
func recordDepth(part *zip.File) int {
	switch name := partName(part); {
	case strings.HasPrefix(name, "xl/worksheets/sheet"):
		return 2
	case name == "xl/sharedstrings.xml":
		return 1
	}
	return 0
}

// checkPart reads a part to its end, which checks its CRC and, if it has cells,
// its XML and the size of each record. It returns the cells that need an edit.
func checkPart(part *zip.File) ([]edit, error) {
	r, err := part.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	outer := recordDepth(part)
	if outer == 0 {
		_, err := io.Copy(io.Discard, r)
		return nil, err
	}
	var cells cellWatcher
	limit := &io.LimitedReader{R: r}
	decoder := xml.NewDecoder(bufio.NewReader(limit))
	decoder.CharsetReader = func(name string, r io.Reader) (io.Reader, error) {
		cells.recoded = true
		charset, err := htmlindex.Get(name)
		if err != nil {
			return nil, err
		}
		return charset.NewDecoder().Reader(r), nil
	}
	for depth := 0; ; {
		if depth <= outer {
			limit.N = maxRecordSize
		}
		before := decoder.InputOffset()
		token, err := decoder.Token()
		switch {
		case err != nil && limit.N == 0:
			return nil, fmt.Errorf("a row is longer than the limit of %d MiB", maxRecordSize>>20)
		case errors.Is(err, io.EOF):
			return cells.edits, nil
		case err != nil:
			return nil, err
		}
		if outer == 2 {
			cells.see(token, before, decoder.InputOffset())
		}
		switch token.(type) {
		case xml.StartElement:
			depth++
		case xml.EndElement:
			depth--
		}
	}
}
