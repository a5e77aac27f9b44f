package main

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/bbolt"

	"github.com/salesrank/salesrank/client"
)

// The key-value stores hold a product's places as varints, in badge order.

func appendPlaces(dst []byte, places []place) []byte {
	for _, p := range places {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(p.List)), uint64(p.Rank))
	}
	return dst
}

func (t badgeTemplates) decode(dst []client.Badge, value []byte) []client.Badge {
	for len(value) > 0 {
		list, n := binary.Uvarint(value)
		rank, m := binary.Uvarint(value[n:])
		dst, value = t.append(dst, place{uint32(list), uint32(rank)}), value[n+m:]
	}
	return dst
}

var boltBucket = []byte("badges")

// loadBolt appends in key order to full pages, and syncs once.
func loadBolt(_ *bench, r *records, path string) (loaded, error) {
	var used int64 // the file grows ahead of it
	l, err := timeLoad(path, func() error {
		db, err := bbolt.Open(path, 0o644, &bbolt.Options{NoSync: true, NoGrowSync: true, InitialMmapSize: 16 * len(r.places)})
		if err != nil {
			return err
		}
		defer db.Close()
		var values []byte
		for batch := range slices.Chunk(r.byID, 10_000) {
			err := db.Update(func(tx *bbolt.Tx) error {
				bucket, err := tx.CreateBucketIfNotExists(boltBucket)
				if err != nil {
					return err
				}
				bucket.FillPercent, values = 1, values[:0]
				for _, p := range batch {
					start := len(values)
					values = appendPlaces(values, p.places)
					if err := bucket.Put(p.id, values[start:]); err != nil {
						return err
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return errors.Join(db.Sync(), db.View(func(tx *bbolt.Tx) error { used = tx.Size(); return nil }))
	})
	l.size = used
	return l, err
}

// openBolt gives each reader one transaction and one cursor for good.
func openBolt(path string) (store, error) {
	templates, err := readTemplates(path)
	if err != nil {
		return store{}, err
	}
	db, err := bbolt.Open(path, 0o444, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return store{}, err
	}
	var transactions []*bbolt.Tx
	return store{
		newReader: func() appendBadges {
			tx, err := db.Begin(false)
			must(err)
			transactions = append(transactions, tx)
			cursor := tx.Bucket(boltBucket).Cursor()
			var key []byte
			return func(dst []client.Badge, product string) ([]client.Badge, error) {
				key = append(key[:0], product...)
				if found, value := cursor.Seek(key); string(found) == product {
					dst = templates.decode(dst, value)
				}
				return dst, nil
			}
		},
		warm: func() error {
			return db.View(func(tx *bbolt.Tx) error {
				return tx.Bucket(boltBucket).ForEach(func(_, _ []byte) error { return nil })
			})
		},
		close: func() error {
			for _, tx := range transactions {
				_ = tx.Rollback()
			}
			return db.Close()
		},
	}, nil
}

// sharedFS takes no lock, so that several processes can read one database.
type sharedFS struct{ vfs.FS }

func (sharedFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// quietLogger drops Pebble's progress messages.
type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

// pebbleOptions has a cache that can hold everything, and no compression.
func pebbleOptions() *pebble.Options {
	options := &pebble.Options{
		FS: sharedFS{vfs.Default}, Logger: quietLogger{pebble.DefaultLogger},
		CacheSize: 8 << 30, FormatMajorVersion: pebble.FormatNewest,
	}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.EnsureDefaults()
	return options
}

// loadPebble writes one sorted table and ingests it.
func loadPebble(_ *bench, r *records, path string) (loaded, error) {
	return timeLoad(path, func() error {
		options := pebbleOptions()
		db, err := pebble.Open(path, options)
		if err != nil {
			return err
		}
		defer db.Close()
		file, err := vfs.Default.Create(path+".sst", vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		defer os.Remove(path + ".sst")
		w := sstable.NewWriter(objstorageprovider.NewFileWritable(file), options.MakeWriterOptions(6, db.TableFormat()))
		var value []byte
		for _, p := range r.byID {
			value = appendPlaces(value[:0], p.places)
			if err := w.Set(p.id, value); err != nil {
				return errors.Join(err, w.Close())
			}
		}
		if err := w.Close(); err != nil {
			return err
		}
		return db.Ingest(context.Background(), []string{path + ".sst"})
	})
}

// openPebble gives each reader one iterator for good, which spares Get's setting up.
func openPebble(path string) (store, error) {
	templates, err := readTemplates(path)
	if err != nil {
		return store{}, err
	}
	options := pebbleOptions()
	options.ReadOnly = true
	db, err := pebble.Open(path, options)
	if err != nil {
		return store{}, err
	}
	var iterators []*pebble.Iterator
	newIterator := func() *pebble.Iterator {
		it, err := db.NewIter(nil)
		must(err)
		iterators = append(iterators, it)
		return it
	}
	return store{
		newReader: func() appendBadges {
			it := newIterator()
			var key []byte
			return func(dst []client.Badge, product string) ([]client.Badge, error) {
				key = append(key[:0], product...)
				if it.SeekGE(key) && string(it.Key()) == product {
					dst = templates.decode(dst, it.Value())
				}
				return dst, it.Error()
			}
		},
		warm: func() error {
			it := newIterator()
			for it.First(); it.Valid(); it.Next() {
			}
			return it.Error()
		},
		close: func() error {
			for _, it := range iterators {
				_ = it.Close()
			}
			return db.Close()
		},
	}, nil
}
