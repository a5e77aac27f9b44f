package table

import (
	"bytes"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
)

func parquetOf[T any](t *testing.T, rows []T, options ...parquet.WriterOption) string {
	var b bytes.Buffer
	must(t, parquet.Write(&b, rows, options...))
	return b.String()
}

func TestParquetValues(t *testing.T) {
	type record struct {
		Key     [16]byte  `parquet:"key,decimal(0:38)"`
		Price   int32     `parquet:"price,decimal(2:9)"`
		Day     int32     `parquet:"day,date"`
		Instant time.Time `parquet:"instant,timestamp(microsecond)"`
		Local   int64     `parquet:"local,timestamp(millisecond:local)"`
		Count   uint32    `parquet:"count"`
		Score   *float64  `parquet:"score"`
		Tags    []string  `parquet:"tags,list"`
		Buyer   struct {
			ID [16]byte `parquet:"id,uuid"`
		} `parquet:"buyer"`
	}
	const key = "90000000000000000000000000000000000007"
	a := record{Price: -5, Day: 19000, Instant: time.Unix(1e9, 5e8), Local: 1e12, Count: math.MaxUint32, Score: new(0.25), Tags: []string{"a", "b"}}
	n, _ := new(big.Int).SetString(key, 10)
	n.FillBytes(a.Key[:])
	a.Buyer.ID[15] = 0xab
	b := record{Key: [16]byte(bytes.Repeat([]byte{0xff}, 16)), Price: 1234, Instant: time.Unix(-1, 0)}
	content := parquetOf(t, []record{a, b})
	for _, content := range []string{content, gzipped(content)} {
		wantRows(t, save(t, content), schemaOf("key", "price", "day", "instant", "local", "count", "score", "tags", "buyer_id"),
			key+"~-0.05~2022-01-08~2001-09-09T01:46:40.5Z~2001-09-09T01:46:40~4294967295~0.25~a|b~00000000-0000-0000-0000-0000000000ab",
			"-1~12.34~1970-01-01~1969-12-31T23:59:59Z~1970-01-01T00:00:00~0~~~00000000-0000-0000-0000-000000000000")
	}
}

type sale struct {
	Product []string `parquet:"product,list"`
	Units   *int64   `parquet:"units"`
}

func someSales(n int) (rows []sale, want []string) {
	for i := range n {
		id := strconv.Itoa(i)
		if i%3 == 0 {
			rows, want = append(rows, sale{Product: []string{id, id}}), append(want, id+"|"+id+"~")
		} else {
			rows, want = append(rows, sale{[]string{id}, new(int64(i))}), append(want, id+"~"+id)
		}
	}
	return rows, want
}

func TestParquetColumnsStayAlignedAcrossPages(t *testing.T) {
	rows, want := someSales(5000)
	content := parquetOf(t, rows, parquet.PageBufferSize(700), parquet.MaxRowsPerRowGroup(1800), parquet.Compression(&parquet.Snappy))
	if got, err := readAll(save(t, content), testSchema); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

func TestDamagedParquetIsAnError(t *testing.T) {
	rows, _ := someSales(20)
	content, refused := []byte(parquetOf(t, rows)), 0
	file := save(t, "")
	for i := range content {
		content[i] ^= 0x15
		must(t, os.WriteFile(file.Path, content, 0o644))
		if _, err := readAll(file, testSchema); err != nil {
			refused++
		}
		content[i] ^= 0x15
	}
	if refused < len(content)/4 { // much of the rest is statistics and indexes, which are not read
		t.Errorf("only %d of %d changed bytes were noticed", refused, len(content))
	}
}

// The expected values are DuckDB's.
func TestParquetFromOtherWriters(t *testing.T) {
	const dir = "../../../../shared/data/parquet"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the samples are not beside the checkout")
	}
	alltypes := schemaOf("id", "bool_col", "float_col", "string_col", "timestamp_col")
	for _, test := range []struct {
		name   string
		schema *Schema
		rows   int
		last   string
	}{
		{"alltypes_plain", alltypes, 8, "1~false~1.1~1~2009-01-01T00:01:00Z"},
		{"alltypes_plain.snappy", alltypes, 2, "7~false~1.1~1~2009-04-01T00:01:00Z"},
		{"alltypes_dictionary", alltypes, 2, "1~false~1.1~1~2009-01-01T00:01:00Z"},
		{"datapage_v2.snappy", schemaOf("a", "b", "c", "d", "e"), 5, "abc~5~2~true~1|2"},
		{"delta_length_byte_array", schemaOf("fruit"), 1000, "apple_banana_mango998001"},
		{"byte_stream_split.zstd", schemaOf("f32", "f64"), 300, "0.37005588~-0.17858909208732915"},
		{"int64_decimal", schemaOf("value"), 24, "24.00"},
		{"lz4_raw_compressed", schemaOf("c0", "c1", "v11"), 4, "1593604801~def~7.7"},
	} {
		rows, err := readAll(File{Path: filepath.Join(dir, test.name+".parquet")}, test.schema)
		if err != nil || len(rows) != test.rows || rows[len(rows)-1] != test.last {
			t.Errorf("%s: got %d rows that end in %q, %v", test.name, len(rows), rows[max(len(rows)-1, 0):], err)
		}
	}
}
