package orders

import (
	"fmt"
	"maps"
	"os"
	"slices"
)

// Positions says how far each source has been read. It is stored as JSON. The
// zero value is empty.
type Positions struct {
	Sources int64    `json:"sources"` // the last number that was given to one
	Files   []*File  `json:"files,omitempty"`
	Topics  []*Topic `json:"topics,omitempty"`
	// Copies are files, by absolute path, that were skipped as identical to one of Files.
	Copies map[string]Copy `json:"copies,omitempty"`
}

// An Input is what Positions knows of any source.
type Input struct {
	Number  int64  `json:"number"`
	Name    string `json:"name"`              // for messages
	Counted bool   `json:"counted,omitempty"` // has rows with no order or buyer, which must not be read twice
	Newest  int64  `json:"newest,omitempty"`  // the time of its newest row
}

func (p *Positions) newInput(name string) Input {
	p.Sources++
	return Input{Number: p.Sources, Name: name}
}

// Growing returns the numbers of the sources that may gain rows.
func (p *Positions) Growing() map[int64]bool {
	growing := make(map[int64]bool)
	for _, f := range p.Files {
		growing[f.Number] = f.Resumable
	}
	for _, t := range p.Topics {
		growing[t.Number] = true
	}
	return growing
}

// Where names a row of a numbered source, for a message.
func (p *Positions) Where(source, row int64) string {
	for _, f := range p.Files {
		if f.Number == source {
			return fmt.Sprintf("%s:%d", f.Name, row)
		}
	}
	for _, t := range p.Topics {
		if t.Number == source {
			return fmt.Sprintf("offset %d of %s", row, t.Name)
		}
	}
	return "a file that has since gone"
}

// Forget drops the files that have gone and whose rows are all before a time.
func (p *Positions) Forget(before int64) {
	p.Files = slices.DeleteFunc(p.Files, func(f *File) bool { return f.Newest < before && gone(f.Path) })
	maps.DeleteFunc(p.Copies, func(path string, _ Copy) bool { return gone(path) })
}

func gone(path string) bool {
	_, err := os.Stat(path)
	return os.IsNotExist(err)
}
