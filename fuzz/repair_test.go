package fuzz

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"runtime/metrics"
	"slices"
	"testing"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// repairRankfile returns a copy with every checksum and hash made right, so
// that a mutation reaches the code behind them. It follows docs/format.md.
func repairRankfile(data []byte) []byte {
	const lead, entry, trailer = 20, 16, 44
	le := binary.LittleEndian
	if data = slices.Clone(data); len(data) < lead+trailer {
		return data
	}
	end := len(data) - trailer
	directory := end - int(le.Uint16(data[end:]))*entry
	if directory < lead {
		return data
	}
	rest, edition := data[lead:directory], sha256.New()
	for e := range slices.Chunk(data[directory:end], entry) {
		size := min(le.Uint64(e[8:]), uint64(len(rest)))
		le.PutUint32(e[4:], crc32.Checksum(rest[:size], castagnoli))
		if slices.Contains([]string{"head", "cats", "size"}, string(e[:4])) {
			edition.Write(rest[:size])
		}
		rest = rest[size:]
	}
	copy(data[12:lead], edition.Sum(nil))
	sum := sha256.Sum256(data[:end+4])
	copy(data[end+4:], sum[:])
	le.PutUint32(data[end+36:], crc32.Checksum(slices.Concat(data[:lead], data[directory:end+36]), castagnoli))
	return data
}

func repairPatch(patch []byte) []byte {
	end := max(len(patch)-4, 0)
	return binary.LittleEndian.AppendUint32(slices.Clone(patch[:end]), crc32.Checksum(patch[:end], castagnoli))
}

// inProportion fails if work allocates more than its input could account for.
func inProportion(t *testing.T, inputBytes int, work func()) {
	t.Helper()
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	work()
	// The count moves in whole spans, and so may take in earlier allocations.
	if used := allocated() - before; used > 4<<20+1000*uint64(inputBytes) {
		t.Fatalf("%d bytes of input caused %d bytes of allocation", inputBytes, used)
	}
}
