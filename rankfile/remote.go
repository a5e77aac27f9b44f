package rankfile

import (
	"cmp"
	"math/bits"
)

// A Fetch fills part with a file's bytes from an offset on. Shared says that every lookup
// in that file asks for the same part, so it is worth keeping.
type Fetch func(part []byte, offset int64, shared bool) error

// FetchBadges returns a product's badges, and the version's name, from a file that is elsewhere.
// It fetches the file's frame and categories, and a few bytes for the product, into their places
// in room, which must be as long as the file. No checksum covers the product's own bytes.
func FetchBadges(room []byte, fetch Fetch, product string) (badges []Badge, version string, err error) {
	r := remote{room: room, fetch: fetch}
	size := uint64(len(room))
	r.need(span{0, uint64(leadSize)}, true)
	r.need(span{size - min(size, uint64(trailerSize+maxSections*entrySize)), size}, true)
	frame, err := readFrame(room)
	if err := cmp.Or(r.err, err); err != nil {
		return nil, "", err
	}
	for _, tag := range []string{tagHeader, tagCategories, tagSizes, tagShown, tagShards} {
		r.need(frame.span(tag), true)
	}
	r.File, err = openRecords(frame)
	if err := cmp.Or(r.err, err); err != nil {
		return nil, "", err
	}
	r.needBucket(hash(product))
	body, err := r.find(product)
	if body.end == 0 && err == nil {
		body, err = r.findVariant(product)
	}
	if body.end != 0 && r.err == nil {
		badges, err = r.appendBadges(nil, body, nil)
	}
	return badges, r.version, cmp.Or(r.err, err)
}

// remote is a file of which only some parts are there. After an error it fetches no more.
type remote struct {
	*File
	room  []byte
	fetch Fetch
	err   error
}

func (r *remote) need(s span, shared bool) {
	if s.end = min(s.end, uint64(len(r.room))); r.err == nil && s.start < s.end {
		r.err = r.fetch(r.room[s.start:s.end], int64(s.start), shared)
	}
}

func (r *remote) needBucket(hash uint64) {
	s, bucket := r.locate(hash)
	entry := s.entry(bucket) / 8
	r.need(span{entry, entry + 16}, false)
	r.need(r.bucket(s, bucket), false)
}

// findVariant reads only the one section that can hold the variant.
func (r *remote) findVariant(product string) (span, error) {
	sections := r.variantSections()
	if len(sections) == 0 || len(sections)&(len(sections)-1) != 0 {
		return span{}, nil
	}
	h := hash(product)
	r.variants, r.variantBits = make([]variantShard, len(sections)), uint(bits.TrailingZeros(uint(len(sections))))
	shard := h >> (64 - r.variantBits)
	r.need(span{sections[shard].start, sections[shard].start + 4}, true)
	var err error
	if r.variants[shard], err = r.openVariantShard(sections[shard]); err != nil {
		return span{}, err
	}
	_, entry := r.variantEntry(h)
	r.need(span{entry, entry + 8}, false)
	r.need(r.variantBucket(h), false)
	parent, ok, err := r.parentHash(product, r.variantBucket(h))
	if !ok {
		return span{}, err
	}
	r.needBucket(parent)
	_, body, err := r.findByHash(parent)
	return body, err
}
