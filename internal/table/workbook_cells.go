package table

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
)

// The library rounds a number to 15 digits, and gives a formula with no stored value as an
// empty cell. So such cells are turned into text before it sees them.

// uncalculated is the text of a formula that has no stored value.
const uncalculated = "#UNCALCULATED"

// An edit replaces the XML of one cell.
type edit struct {
	start, end int64
	text       string
}

// A cellWatcher follows a sheet's XML, and collects the edits.
type cellWatcher struct {
	edits   []edit
	recoded bool // the XML is not UTF-8, so its offsets are of no use

	start                     int64
	name, kind                string
	formula, hasValue, inside bool
	value                     []byte
}

var longInteger = regexp.MustCompile(`^-?\d{16,}$`)

// see takes a token, and the offsets of its start and its end.
func (w *cellWatcher) see(token xml.Token, start, end int64) {
	switch token := token.(type) {
	case xml.StartElement:
		switch token.Name.Local {
		case "c":
			*w = cellWatcher{edits: w.edits, recoded: w.recoded, start: start, value: w.value[:0]}
			for _, a := range token.Attr {
				switch a.Name.Local {
				case "r":
					w.name = a.Value
				case "t":
					w.kind = a.Value
				}
			}
		case "f":
			w.formula = true
		case "v", "is":
			w.hasValue, w.inside = true, true
		}
	case xml.CharData:
		if w.inside {
			w.value = append(w.value, token...)
		}
	case xml.EndElement:
		if w.inside = false; token.Name.Local != "c" || w.recoded {
			return
		}
		if w.formula && len(w.value) == 0 && (!w.hasValue || w.kind != "str") {
			w.replace(end, uncalculated)
		} else if len(w.value) > 15 && (w.kind == "" || w.kind == "n") && longInteger.Match(w.value) {
			w.replace(end, string(w.value))
		}
	}
}

func (w *cellWatcher) replace(end int64, text string) {
	w.edits = append(w.edits, edit{w.start, end, fmt.Sprintf(`<c r="%s" t="str"><v>%s</v></c>`, html.EscapeString(w.name), text)})
}

// copyPart copies a part of a workbook, with some edits.
func copyPart(archive *zip.Writer, part *zip.File, edits []edit) error {
	if len(edits) == 0 {
		return archive.Copy(part)
	}
	r, err := part.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	var pieces []io.Reader
	var at int64
	for _, e := range edits {
		pieces, at = append(pieces, io.LimitReader(r, e.start-at), dropping{r, e.end - e.start}, strings.NewReader(e.text)), e.end
	}
	w, err := archive.Create(part.Name)
	if err == nil {
		_, err = io.Copy(w, io.MultiReader(append(pieces, r)...))
	}
	return err
}

// A dropping reader drops n bytes of another, and gives none.
type dropping struct {
	r io.Reader
	n int64
}

func (d dropping) Read([]byte) (int, error) {
	_, err := io.CopyN(io.Discard, d.r, d.n)
	return 0, cmp.Or(err, io.EOF)
}
