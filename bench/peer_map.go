package main

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/salesrank/salesrank/client"
)

// newMap makes a map of the right size at once, over two slabs, so that it has
// no allocation for each product.
func newMap(ids string, places []place, lengths []byte) map[string][]place {
	m := make(map[string][]place, len(lengths)/2)
	for ; len(lengths) > 0; lengths = lengths[2:] {
		m[ids[:lengths[0]]] = places[:lengths[1]]
		ids, places = ids[lengths[0]:], places[lengths[1]:]
	}
	return m
}

// loadMap times and weighs a map, and saves its slabs for other processes.
func loadMap(_ *bench, r *records, path string) (loaded, error) {
	var ids, lengths []byte
	for _, p := range r.products {
		ids, lengths = append(ids, p.id...), append(lengths, byte(len(p.id)), byte(len(p.places)))
	}
	heap, start := liveHeap(), time.Now()
	m := newMap(string(ids), append([]place(nil), r.places...), lengths)
	l := loaded{took: time.Since(start)}
	l.size = liveHeap() - heap
	runtime.KeepAlive(m)

	places := make([]byte, 0, 8*len(r.places))
	for _, p := range r.places {
		places = binary.LittleEndian.AppendUint64(places, uint64(p.List)<<32|uint64(p.Rank))
	}
	for name, slab := range map[string][]byte{".ids": ids, ".lengths": lengths, ".places": places} {
		if err := os.WriteFile(path+name, slab, 0o644); err != nil {
			return l, err
		}
	}
	return l, nil
}

func openMap(path string) (store, error) {
	templates, err := readTemplates(path)
	ids, err2 := os.ReadFile(path + ".ids")
	lengths, err3 := os.ReadFile(path + ".lengths")
	packed, err4 := os.ReadFile(path + ".places")
	if err := errors.Join(err, err2, err3, err4); err != nil {
		return store{}, err
	}
	places := make([]place, len(packed)/8)
	for i := range places {
		word := binary.LittleEndian.Uint64(packed[8*i:])
		places[i] = place{uint32(word >> 32), uint32(word)}
	}
	m := newMap(string(ids), places, lengths)
	lookup := func(dst []client.Badge, product string) ([]client.Badge, error) {
		for _, p := range m[product] {
			dst = templates.append(dst, p)
		}
		return dst, nil
	}
	return store{
		newReader: func() appendBadges { return lookup },
		warm:      func() error { debug.FreeOSMemory(); return nil }, // of what loading it needed
		close:     func() error { runtime.KeepAlive(m); return nil },
	}, nil
}
