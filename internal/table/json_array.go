package table

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// startsJSONArray tells what follows "[" in an array of objects from a title.
func startsJSONArray(text []byte) bool {
	text = bytes.TrimSpace(text)
	return bytes.HasPrefix(text, []byte("{")) || string(text) == "]"
}

// wrappedArray is how an API's answer starts. Several answers may follow each other.
var wrappedArray = regexp.MustCompile(`^\{\s*"(orders|data|results)"\s*:\s*\[\s*[{\]]`)

// openArray reads the items of a JSON array as lines.
func (t *Table) openArray(s *textSource) (*textSource, error) {
	items := &arrayReader{limit: io.LimitedReader{R: io.MultiReader(bytes.NewReader(s.rest), s.in.Reader), N: maxRecordSize}}
	items.decoder, items.wrapped = json.NewDecoder(&items.limit), wrappedArray.Match(bytes.TrimSpace(s.rest))
	if err := items.enter(); err != nil {
		return nil, err
	}
	s.in.wrap(items)
	s = &textSource{in: s.in}
	return s, t.openJSON(s)
}

// enter reads up to the start of the next array.
func (a *arrayReader) enter() error {
	for {
		if token, err := a.decoder.Token(); err != nil || token == json.Delim('[') {
			return err
		}
	}
}

// leave reads what follows an array, and returns io.EOF unless another one does.
func (a *arrayReader) leave() (err error) {
	for a.wrapped && err == nil && a.decoder.More() { // the answer's other members
		if _, err = a.decoder.Token(); err == nil {
			err = a.decoder.Decode(&a.item)
		}
	}
	if a.wrapped {
		if _, end := a.decoder.Token(); cmp.Or(err, end) != nil {
			return io.ErrUnexpectedEOF
		}
		return a.enter()
	} else if _, err = a.decoder.Token(); errors.Is(err, io.EOF) {
		return io.EOF
	}
	return errors.New("something follows the JSON array")
}

type arrayReader struct {
	limit   io.LimitedReader
	decoder *json.Decoder
	item    json.RawMessage
	line    bytes.Buffer
	count   int64
	wrapped bool
}

func (a *arrayReader) Read(p []byte) (int, error) {
	for a.line.Len() == 0 {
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
		return a.leave()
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
