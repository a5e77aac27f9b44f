package loader

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/salesrank/salesrank/internal/disk"
)

const (
	// hiddenFile lists, in a directory of versions, the products to leave out of
	// every answer.
	hiddenFile     = "hidden.json"
	hiddenFormat   = 1
	maxHiddenBytes = 64 << 20
)

// Hidden joins the sets from [WriteHidden], the manifest and [Dir.Hide]. It is shared, and never changes.
type Hidden struct {
	// Products are sorted, distinct and at least one.
	Products []string
}

type hiddenJSON struct {
	Format   int      `json:"format"`
	Products []string `json:"products"`
}

// WriteHidden replaces the set of products that the clients of dir hide. It
// writes nothing if the set is the same, and removes the file for an empty one.
func WriteHidden(dir string, products []string) error {
	path := filepath.Join(dir, hiddenFile)
	if len(products) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	for _, id := range products {
		if !utf8.ValidString(id) {
			return fmt.Errorf("cannot hide %.100q: a product id is UTF-8 text", id)
		}
	}
	data, err := json.MarshalIndent(hiddenJSON{hiddenFormat, distinct(slices.Clone(products))}, "", "")
	if err != nil {
		return err
	}
	if data = append(data, '\n'); len(data) > maxHiddenBytes {
		return errTooManyHidden(path)
	}
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return disk.Write(path, 0o644, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func errTooManyHidden(path string) error {
	return fmt.Errorf("%s: the hidden products' ids pass the limit of %d MiB; mark so many as inactive in the catalogue instead",
		path, maxHiddenBytes>>20)
}

func distinct(ids []string) []string {
	slices.Sort(ids)
	return slices.Compact(ids)
}

// hiddenReader follows a directory's hidden file, and joins the other sets to it.
type hiddenReader struct {
	set  *Hidden     // nil for none
	from fs.FileInfo // of the file that gave set

	published, own []string // by the manifest, and by Dir.Hide

	joined *Hidden
	parts  [3][]string // that gave joined
}

// all returns the same pointer for as long as the sets stay the same.
func (h *hiddenReader) all() *Hidden {
	parts := [3][]string{cmp.Or(h.set, new(Hidden)).Products, h.published, h.own}
	same := func(a, b []string) bool {
		return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
	}
	if !slices.EqualFunc(parts[:], h.parts[:], same) {
		if ids := distinct(slices.Concat(parts[:]...)); len(ids) == 0 {
			h.joined = nil
		} else if h.joined == nil || !slices.Equal(ids, h.joined.Products) {
			h.joined = &Hidden{ids}
		}
	}
	h.parts = parts
	return h.joined
}

// refresh keeps the last good set if the file cannot be read, since showing a
// recalled product is the worse mistake.
func (h *hiddenReader) refresh(dir string) error {
	path := filepath.Join(dir, hiddenFile)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		h.set, h.from = nil, nil
		return nil
	case err != nil:
		return err
	case h.from != nil && disk.Unchanged(h.from, info):
		return nil
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxHiddenBytes:
		return errTooManyHidden(path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	set, err := decodeHidden(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if set == nil || h.set == nil || !slices.Equal(set.Products, h.set.Products) {
		h.set = set
	}
	h.from = info
	return nil
}

func decodeHidden(data []byte) (*Hidden, error) {
	if !utf8.Valid(data) { // JSON would change such an id, and so not hide it
		return nil, errors.New("it is not UTF-8 text; save it as that")
	}
	var file hiddenJSON
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &file); err != nil {
		return nil, fmt.Errorf(`want {"format": 1, "products": ["ID", ...]}: %w`, err)
	}
	switch {
	case file.Format != hiddenFormat:
		return nil, fmt.Errorf("its format is %d, and this program reads format %d", file.Format, hiddenFormat)
	case file.Products == nil:
		return nil, errors.New(`it has no "products" list`)
	case len(file.Products) == 0:
		return nil, nil
	}
	return &Hidden{distinct(file.Products)}, nil
}
