package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// startsJSONArray tells what follows "[" in an array of objects from a title.
func startsJSONArray(text []byte) bool {
	text = bytes.TrimSpace(text)
	return bytes.HasPrefix(text, []byte("{")) || string(text) == "]"
}

// arrayAsLines returns the items of a JSON array, one a line.
func arrayAsLines(s *textSource) (*textSource, error) {
	items := &arrayReader{limit: io.LimitedReader{R: io.MultiReader(bytes.NewReader(s.rest), s.in.Reader), N: maxRecordSize}}
	items.decoder = json.NewDecoder(&items.limit)
	if _, err := items.decoder.Token(); err != nil {
		return nil, err
	}
	s.in.wrap(items)
	return &textSource{in: s.in}, nil
}

type arrayReader struct {
	limit   io.LimitedReader
	decoder *json.Decoder
	item    json.RawMessage
	line    bytes.Buffer
	count   int64
}

func (a *arrayReader) Read(p []byte) (int, error) {
	if a.line.Len() == 0 {
		if err := a.nextItem(); err != nil {
			return 0, err
		}
	}
	return a.line.Read(p)
}

func (a *arrayReader) nextItem() (err error) {
	a.count++
	a.limit.N = maxRecordSize
	if a.decoder.More() {
		if err = a.decoder.Decode(&a.item); err == nil {
			err = json.Compact(&a.line, a.item)
			a.line.WriteByte('\n')
		}
	} else if _, err = a.decoder.Token(); err == nil {
		if _, err = a.decoder.Token(); errors.Is(err, io.EOF) {
			return io.EOF
		}
		return errors.New("something follows the JSON array")
	}
	switch {
	case err == nil:
		return nil
	case a.limit.N == 0:
		return errLongRecord(a.count)
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return fmt.Errorf("item %d of the JSON array: %w", a.count, err)
}
