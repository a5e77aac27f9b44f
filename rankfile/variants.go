package rankfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// Variants are held in a hash table from a variant's id to its parent's hash. The table
// says nothing of ranks, so it changes only with the catalogue. It is cut into
// sections, so that a patch carries only those with a change.
const (
	variantFamily       = 'v'
	maxVariantShardBits = 7
	variantsPerShard    = 512 // at most, until the shards are at their limit
	variantsPerBucket   = 2
)

// NewVariants returns the attachment by which a variant's id gives its parent's badges.
// The sequence has count pairs of a variant and its parent, each variant once.
func NewVariants(count int, variants iter.Seq2[[]byte, []byte]) (a Attachment) {
	if count == 0 {
		return a
	}
	shardBits := uint(min(bits.Len(uint(count/variantsPerShard)), maxVariantShardBits))
	shards := make([][]byte, 1<<shardBits)
	for id, parent := range variants {
		shard := &shards[hash(id)>>(64-shardBits)]
		*shard = le.AppendUint64(appendText(*shard, id), hash(parent))
	}
	for i := range shards {
		a.sections = append(a.sections, attached{numberedTag(variantFamily, i), encodeVariantShard(shards[i], shardBits)})
		shards[i] = nil
	}
	return a
}

func encodeVariantShard(records []byte, shardBits uint) []byte {
	type entry struct {
		hash   uint64
		record []byte
	}
	var entries []entry
	for rest := records; len(rest) > 0; {
		id, _, next := cutVariant(rest)
		entries, rest = append(entries, entry{hash(id), rest[:len(rest)-len(next)]}), next
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.hash, b.hash), bytes.Compare(a.record, b.record)) })

	buckets := uint64(len(entries)/variantsPerBucket + 1)
	tableSize := 4 * (buckets + 2)
	section := le.AppendUint32(make([]byte, 0, int(tableSize)+len(records)), uint32(buckets))[:tableSize]
	for bucket := range buckets + 1 {
		le.PutUint32(section[4+4*bucket:], uint32(len(section)))
		for ; len(entries) > 0 && variantBucketOf(entries[0].hash, shardBits, buckets) == bucket; entries = entries[1:] {
			section = append(section, entries[0].record...)
		}
	}
	return section
}

func variantBucketOf(hash uint64, shardBits uint, buckets uint64) uint64 {
	bucket, _ := bits.Mul64(hash<<shardBits, buckets)
	return bucket
}

// cutVariant reads a record. The id of a malformed one is nil.
func cutVariant(records []byte) (id []byte, parent uint64, rest []byte) {
	size, n := binary.Uvarint(records)
	if n <= 0 || size > MaxTextBytes || len(records) < n+int(size)+8 {
		return nil, 0, nil
	}
	end := n + int(size)
	return records[n:end], le.Uint64(records[end:]), records[end+8:]
}

type variantShard struct {
	span
	buckets uint64
}

var errVariants = corrupt("the variants are malformed")

func (f *File) variantSections() (sections []span) {
	for {
		s, ok := f.section(numberedTag(variantFamily, len(sections)))
		if !ok {
			return sections
		}
		sections = append(sections, s.span)
	}
}

func (f *File) openVariants() error {
	for _, s := range f.variantSections() {
		shard, err := f.openVariantShard(s)
		if err != nil {
			return err
		}
		f.variants = append(f.variants, shard)
	}
	if bits.OnesCount(uint(len(f.variants))) > 1 {
		return errVariants
	}
	f.variantBits = uint(bits.TrailingZeros(uint(len(f.variants))))
	return nil
}

func (f *File) openVariantShard(s span) (variantShard, error) {
	buckets := uint64(le.Uint32(f.data[s.start:])) // the directory follows every section, so this is within the file
	if buckets == 0 || s.size() < 4*(buckets+2) {
		return variantShard{}, errVariants
	}
	return variantShard{s, buckets}, nil
}

// HasVariants reports whether the file knows any product's variants.
func (f *File) HasVariants() bool { return f.variants != nil }

// variantEntry returns a hash's shard, and where the offsets of its bucket are.
func (f *File) variantEntry(hash uint64) (*variantShard, uint64) {
	s := &f.variants[hash>>(64-f.variantBits)]
	return s, s.start + 4 + 4*variantBucketOf(hash, f.variantBits, s.buckets)
}

// findOrParent is find for an id that may be a variant's.
func (f *File) findOrParent(product string) (span, error) {
	h := hash(product)
	_, entry := f.variantEntry(h)
	f.raw.FetchLines(entry, 1) // so that this cache miss overlaps the next
	s, bucket := f.locate(h)
	f.raw.FetchLines(s.home(bucket), window)
	body, err := f.search(s, f.bucket(s, bucket), product)
	if body.end == 0 && err == nil {
		_, body, err = f.findParent(product, h)
	}
	return body, err
}

// findParent returns the record of a variant's parent, as File.record does, or an empty one.
func (f *File) findParent(variant string, h uint64) (id uint64, body span, err error) {
	parent, ok, err := f.parentHash(variant, f.variantBucket(h))
	if !ok {
		return 0, span{}, err
	}
	return f.findByHash(parent)
}

// variantBucket returns where the records of a hash's bucket are.
func (f *File) variantBucket(h uint64) span {
	s, entry := f.variantEntry(h)
	end := min(s.start+uint64(le.Uint32(f.data[entry+4:])), s.end)
	return span{min(s.start+uint64(le.Uint32(f.data[entry:])), end), end}
}

func (f *File) parentHash(variant string, bucket span) (parent uint64, ok bool, err error) {
	for records := f.data[bucket.start:bucket.end]; len(records) > 0; {
		var id []byte
		if id, parent, records = cutVariant(records); id == nil {
			return 0, false, errVariants
		} else if string(id) == variant {
			return parent, true, nil
		}
	}
	return 0, false, nil
}

// findByHash finds nothing if two ranked products have the hash, since either could be meant.
func (f *File) findByHash(h uint64) (id uint64, body span, err error) {
	s, bucket := f.locate(h)
	f.raw.FetchLines(s.home(bucket), window)
	for rest := f.bucket(s, bucket); rest.start < rest.end && f.data[rest.start] != 0; {
		nextID, next := f.record(s, rest)
		if next.end == 0 {
			return 0, span{}, errRecord
		}
		switch other := hash(f.data[nextID:next.start]); {
		case other > h:
			return id, body, nil
		case other == h && body.end != 0:
			return 0, span{}, nil
		case other == h:
			id, body = nextID, next
		}
		rest.start = next.end
	}
	return id, body, nil
}

// ParentHash returns the [Hash] of a variant's parent, ranked or not.
func (f *File) ParentHash(id string) (parent uint64, ok bool, err error) {
	if f.variants == nil {
		return 0, false, nil
	}
	return f.parentHash(id, f.variantBucket(hash(id)))
}

// Parent returns the ranked product of which id is a variant, or "".
func (f *File) Parent(id string) (string, error) {
	if f.variants == nil {
		return "", nil
	}
	parent, body, err := f.findParent(id, hash(id))
	return string(f.data[parent:body.start]), err
}
