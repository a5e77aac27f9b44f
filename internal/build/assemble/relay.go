package assemble

import (
	"io"

	"github.com/salesrank/salesrank/rankfile"
)

const batchSize = 4096 // products

// relay feeds a writer on a second goroutine, a batch at a time, while the
// caller prepares the next. That goroutine ends with its batch and touches
// nothing of the caller's, so a relay may be abandoned at any time.
type relay struct {
	writer *rankfile.Writer
	out    *heldOutput // the writer's

	filling, sent batch
	done          chan error // nil while no batch is under way
}

// batch owns all that its products point to.
type batch struct {
	products []rankfile.Product
	places   []rankfile.Place
	text     []byte
}

// heldOutput keeps what is written to it while holding is set.
type heldOutput struct {
	w       io.Writer
	holding bool
	held    []byte
}

func (o *heldOutput) Write(b []byte) (int, error) {
	if !o.holding {
		return o.w.Write(b)
	}
	o.held = append(o.held, b...)
	return len(b), nil
}

// add copies p, and returns the copy's places for the caller to complete.
func (r *relay) add(p *rankfile.Product) ([]rankfile.Place, error) {
	if len(r.filling.products) == batchSize {
		if err := r.send(); err != nil {
			return nil, err
		}
	}
	b, own := &r.filling, *p
	b.text, b.places = append(append(b.text, p.ID...), p.Title...), append(b.places, p.Places...)
	text := b.text[len(b.text)-len(p.ID)-len(p.Title):]
	own.ID, own.Title, own.Places = text[:len(p.ID)], text[len(p.ID):], b.places[len(b.places)-len(p.Places):]
	b.products = append(b.products, own)
	return own.Places, nil
}

func (r *relay) send() error {
	if err := r.wait(); err != nil {
		return err
	}
	r.sent, r.filling = r.filling, batch{r.sent.products[:0], r.sent.places[:0], r.sent.text[:0]}
	r.out.holding, r.done = true, make(chan error, 1)
	go func(products []rankfile.Product, done chan<- error) {
		var err error
		for i := 0; i < len(products) && err == nil; i++ {
			err = r.writer.Add(&products[i])
		}
		done <- err
	}(r.sent.products, r.done)
	return nil
}

// wait ends the batch under way, and passes on what it wrote.
func (r *relay) wait() error {
	if r.done == nil {
		return nil
	}
	err := <-r.done
	if err == nil && len(r.out.held) > 0 {
		_, err = r.out.w.Write(r.out.held)
	}
	if err != nil {
		r.done <- err // for every later call
		return err
	}
	r.done, r.out.holding, r.out.held = nil, false, r.out.held[:0]
	return nil
}

// flush returns once the writer has every product, and is the caller's again.
func (r *relay) flush() error {
	if err := r.send(); err != nil {
		return err
	}
	return r.wait()
}
