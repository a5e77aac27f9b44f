package table

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

var testSchema = &Schema{Fields: []Field{
	{Name: "product", Headers: []string{"item_id", "sku"}, Required: true},
	{Name: "units", Headers: []string{"units_sold"}},
}}

func schemaOf(names ...string) *Schema {
	s := new(Schema)
	for _, name := range names {
		s.Fields = append(s.Fields, Field{Name: name, Required: true})
	}
	return s
}

func save(t testing.TB, content string) File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table")
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return File{Path: path, Size: int64(len(content))}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func joined(row *Row) string { return string(bytes.Join(row.Cells, []byte("~"))) }

func drain(t *Table) (rows []string, err error) {
	defer t.Close()
	for {
		row, err := t.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		rows = append(rows, joined(row))
	}
}

func readAll(file File, schema *Schema) ([]string, error) {
	t, err := Open(file, schema)
	if err != nil {
		return nil, err
	}
	return drain(t)
}

func wantRows(t *testing.T, file File, schema *Schema, want ...string) {
	t.Helper()
	if got, err := readAll(file, schema); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v; want one with %q", err, want)
	}
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func zstandard(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

func encoded(e encoding.Encoding, text string) string {
	text, _ = e.NewEncoder().String(text)
	return text
}

func TestSameRowsHoweverSaved(t *testing.T) {
	const clean = "product,units\n007,3\n\"Café, 12\"\"\",40\n"
	const tabs = "product\tunits\n007\t3\nCafé, 12\"\t40\n"
	const lines = `{"product":"007","units":3}` + "\n" + `{"Units":40,"Product":"Caf\u00e9, 12\""}`
	for name, content := range map[string]string{
		"clean":              clean,
		"tabs":               tabs,
		"semicolons":         strings.ReplaceAll(tabs, "\t", ";"),
		"bars":               strings.ReplaceAll(tabs, "\t", "|"),
		"sep line":           "sep=:\r\n" + strings.ReplaceAll(tabs, "\t", ":"),
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR CR LF":           strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end":   strings.TrimSpace(clean),
		"byte order mark":    "\ufeff" + clean,
		"UTF-16LE":           encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), tabs),
		"UTF-16BE, no mark":  encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), clean),
		"Windows-1252":       encoded(charmap.Windows1252, clean),
		"title and notes":    "Best sellers, by product\nProduct,all\n\n,,\n" + clean,
		"empty rows":         strings.ReplaceAll(clean, "\n", "\n\n , \n"),
		"synonyms":           "Item ID,extra,UNITS-SOLD\n007,x,3\n\"Café, 12\"\"\",y,40\n",
		"spaces":             " units , product \n3 ,007\u00a0\n 40, \"Café, 12\"\"\" \n",
		"trailing separator": "product,units\n007,3,\n\"Café, 12\"\"\",40,,\n",
		"files joined":       "\ufeffproduct,units\n007,3\n\ufeffproduct,units\n\"Café, 12\"\"\",40\n",
		"gzip":               gzipped(clean),
		"gzip members":       gzipped(clean[:20]) + gzipped(clean[20:]),
		"zstd":               zstandard(clean),
		"JSON Lines":         "\n" + lines,
		"JSON in UTF-16":     gzipped(encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), lines)),
		"JSON array":         "[\n" + strings.NewReplacer("\n", ",\n", ":", ":\n").Replace(lines) + "\n]\n",
	} {
		t.Run(name, func(t *testing.T) { wantRows(t, save(t, content), testSchema, "007~3", `Café, 12"~40`) })
	}
}

func TestCells(t *testing.T) {
	for content, want := range map[string][]string{
		"":                                  nil,
		"\n ,\n":                            nil,
		"[ ]":                               nil,
		"product,units":                     nil,
		"product,units\n\" a \",1\nb\n":     {" a ~1", "b~"},
		"product,units\n\"a\r\nb\",1\n":     {"a\r\nb~1"},
		"product\tunits\n\"Weird\" Al\t1\n": {`"Weird" Al~1`},
		"product\n#1001\nproduct\n":         {"#1001~", "product~"},
		`{"sku":"a","SKU":"b","_sku":"c"}`:  {"a~"},
		"[draft]\nsku,item_id\na,b\n":       {"b~"},
		`{"product":12345678901234567890,"units":null}`: {"12345678901234567890~"},
		`{"item":{"id":["a","b"]},"units":true}`:        {"a|b~true"},
	} {
		wantRows(t, save(t, content), testSchema, want...)
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	long := "product,units\n" + strings.Repeat("B0HELMET,12\n", 5000)
	for _, test := range []struct{ content, want string }{
		{"name,units\na,1\n", `table: there is no product column among ["name", "units"]; name it with --column product=HEADER`},
		{"product,product\na,b\n", `two columns are named "product"`},
		{"product,units\n\"a\nb\",1\nc,d,2\n", "table:4: the row has 3 cells and the header 2"},
		{"product,units\na,1\n\"b,2\nc,3\n", "table:3: a quote is never closed"},
		{"product,units\n\"a,1\n\"b\",2\n", "table:2: a quote is never closed"},
		{"product,units\n\"a \\\"b\\\"\",1\n", "in Spark, set the option escape"},
		{"product,units\na,1\nb", "table:3: the last row has 1 of 2 cells"},
		{gzipped(long)[:100], "table: the file is cut off"},
		{gzipped(long)[:5], "table: the file is cut off"},
		{strings.TrimSuffix(gzipped("product\na\n"), "\x00"), "table: the file is cut off"},
		{zstandard(long)[:30], "table: the file is cut off"},
		{"{\"product\":1}\n{\"product\":", "table:2: \"{\\\"product\\\":\" is not a whole JSON object"},
		{"{\n\"product\": 1\n}\n", "want one object a line"},
		{`[{"product":1},{"product":2}`, "table: the file is cut off"},
		{`[{"product":1}] [{"product":2}]`, "something follows the JSON array"},
		{"PAR1 and no more of it", "table: the file is cut off"},
		{"PK\x03\x04", "not a whole .xlsx workbook"},
		{"\xd0\xcf\x11\xe0", "save it as .xlsx or CSV"},
		{"\x7fELF\x02\x01\x01\x00", "not a table"},
		{"product\na\n" + strings.Repeat("a", maxRecordSize) + "\n", "line 3 is longer than the limit of 16 MiB"},
		{"product\na" + strings.Repeat(",", maxColumns) + "\n", "table:2: the row has more than the limit of 16384 cells"},
		{strings.Repeat("note\n", headerSearch+1) + "product\na\n", "there is no product column"},
	} {
		_, err := readAll(save(t, test.content), testSchema)
		wantError(t, err, test.want)
	}
}

func TestReadingGoesOnAfterABadRow(t *testing.T) {
	table, err := Open(save(t, "product,units\na,1,1\nb,2\n"), testSchema)
	must(t, err)
	_, err = table.Next()
	if bad, ok := errors.AsType[*RowError](err); !ok || bad.Line != 2 {
		t.Fatalf("got %v; want an error at line 2", err)
	}
	if rows, err := drain(table); err != nil || !slices.Equal(rows, []string{"b~2"}) {
		t.Errorf("then got %q, %v", rows, err)
	}
}

func TestColumnChoices(t *testing.T) {
	file := save(t, "product,Code #,units\na,b,1\n")
	choose := func(columns map[string]string) *Schema { return &Schema{Fields: testSchema.Fields, Columns: columns} }
	wantRows(t, file, choose(map[string]string{"product": "code", "units": ""}), "b~")

	absent := choose(map[string]string{"product": "EAN"})
	_, err := readAll(file, absent)
	wantError(t, err, `--column product: there is no column "EAN"`)

	refined := choose(map[string]string{"units": "units"})
	refined.Refine = func(m *Mapping) error {
		m.Set(0, m.Find("CODE"))
		m.Set(1, -1)
		return nil
	}
	wantRows(t, file, refined, "b~1")
	wantError(t, CheckColumns(map[string]string{"unit": ""}, testSchema), `no field "unit"; the fields are product, units`)
}

func TestJSONKeyThatComesLate(t *testing.T) {
	const early = blockSize / 10
	rows, err := readAll(save(t, strings.Repeat("{\"sku\":\"a\"}\n", early)+`{"sku":"b","product":"not this","Units Sold":2}`), testSchema)
	if err != nil || len(rows) != early+1 || rows[early] != "b~2" {
		t.Errorf("got %d rows that end in %q, %v", len(rows), rows[len(rows)-1], err)
	}
}

func TestRecords(t *testing.T) {
	records := NewRecords("topic", testSchema)
	for i, test := range []struct{ record, want string }{
		{`{"product":"a","units":2}`, "a~2"},
		{"{\n\"sku\": \"b\"\n}", "b~"},
		{`{"units":2}`, "topic:2: there is no product column"},
		{`nonsense`, `topic:3: "nonsense" is not a whole JSON object`},
		{`{"product":"c","units":null}`, "c~"},
	} {
		var got string
		if err := records.Parse([]byte(test.record), int64(i), func(row *Row) error { got = joined(row); return nil }); err != nil {
			wantError(t, err, test.want)
		} else if got != test.want {
			t.Errorf("%s: got %q", test.record, got)
		}
	}
}

// Whatever byte a writer has reached, following reads each record once.
func TestFollowAtEveryLength(t *testing.T) {
	for content, want := range map[string][]string{
		"\ufeffproduct,units\r\na,1\r\n\"b\r\n\"\"c\",22\r\n\r\nd,333\r\n": {"2 a~1", "3 b\r\n\"c~22", "6 d~333"},
		"{\"product\":\"a\"}\n{\"product\":\"b\",\"units\":22}\n":          {"1 a~", "2 b~22"},
	} {
		file := save(t, "")
		var got []string
		var at Position
		for n := range len(content) + 1 {
			must(t, os.WriteFile(file.Path, []byte(content[:n]), 0o644))
			table, err := Follow(file, testSchema, at)
			must(t, err)
			for row, err := table.Next(); !errors.Is(err, io.EOF); row, err = table.Next() {
				must(t, err)
				got = append(got, fmt.Sprint(row.Line, " ", joined(row)))
			}
			at, _ = table.Position()
			must(t, table.Close())
		}
		if !slices.Equal(got, want) || at.Offset != int64(len(content)) {
			t.Errorf("got %q up to %v; want %q", got, at, want)
		}
		_, err := Follow(save(t, content[:len(content)-1]), testSchema, at)
		wantError(t, err, "fewer than")
		_, err = Follow(save(t, gzipped(content)), testSchema, at)
		wantError(t, err, "it was plain text")
	}
}

func TestSpoolLetsStandardInputBeReadTwice(t *testing.T) {
	in, err := os.Open(save(t, "product\na\n").Path)
	must(t, err)
	defer in.Close()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = in
	files, remove, err := Spool([]File{{Path: Stdin}})
	must(t, err)
	defer remove()
	wantRows(t, files[0], testSchema, "a~")
	wantRows(t, files[0], testSchema, "a~")
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{
		"b.csv", "a/part-00000", "product=A%2FB %3E 100%25/p.csv", "product=__HIVE_DEFAULT_PARTITION__/p.csv", "readme-sales.csv",
		"README", "SOURCE.md", "_SUCCESS", ".b.csv.crc", ".git/config", "_salesrank.json", "~$b.xlsx", "c.csv.tmp", "shop.rank",
	} {
		must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("units\n1\n"), 0o644))
	}
	_ = os.Symlink(dir, filepath.Join(dir, "a", "loop")) // where links are allowed
	files, err := Find(dir)
	must(t, err)
	var names []string
	for _, file := range files {
		names = append(names, filepath.Base(file.Path))
	}
	if !slices.Equal(names, []string{"part-00000", "b.csv", "p.csv", "p.csv", "readme-sales.csv"}) {
		t.Fatalf("found %v", files)
	}
	wantRows(t, files[2], testSchema, "A/B > 100%~1")
	wantRows(t, files[3], testSchema, "~1")

	must(t, os.Rename(filepath.Join(dir, "_SUCCESS"), filepath.Join(dir, "_temporary")))
	_, err = Find(dir)
	wantError(t, err, "has not finished")

	must(t, os.Rename(filepath.Join(dir, "_temporary"), filepath.Join(dir, "_delta_log")))
	_, err = Find(dir)
	wantError(t, err, "Delta Lake")
}

func TestFindTellsALedgerFromFilesWithItsNames(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"db/orders.csv", "ledger.json", "totals"} {
		must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	if files, err := Find(dir); err != nil || len(files) != 3 {
		t.Errorf("found %v (%v), want all three", files, err)
	}
	must(t, os.WriteFile(filepath.Join(dir, "db", "LOCK"), nil, 0o644))
	if files, err := Find(dir); err != nil || len(files) != 0 {
		t.Errorf("found %v (%v) in a ledger", files, err)
	}
}

func TestNumbers(t *testing.T) {
	for _, test := range []struct {
		table string // the last row's units are read
		want  string
	}{
		{"a,12", "12 12"},
		{"a,+12.00", "12 12"},
		{"a,1.2E+03", "1200 1200"},
		{"a,(12)", "-12 -12"},
		{"a,12-", "-12 -12"},
		{"a,−12", "-12 -12"},
		{`a,"1,234"`, "1234 1234"},
		{`a,"12,34,567"`, "1234567 1.234567e+06"},
		{`a,"1,234.5"`, "not a whole number 1234.5"},
		{"a,1.234", "not a whole number 1.234"},
		{"a,1'234", "1234 1234"},
		{"a,9007199254740993", "9007199254740993 9.007199254740992e+15"},
		{"a,99999999999999999999", "the number is too large 1e+20"},
		{"a,1e999", "the number is too large the number is too large"},
		{"a;1\u202f234,5", "not a whole number 1234.5"},
		{"a;1.234.567", "1234567 1.234567e+06"},
		{"a;0,125", "not a whole number 0.125"},
		{"a;2,5\nb;1.234", "1234 1234"},
		{"a;2.5\nb;1.234", "not a whole number 1.234"},
		{"2,5;1.234", "1234 1234"},
		{"a;1.234", errAmbiguous.Error() + " " + errAmbiguous.Error()},
		{"2,5\t1.234", errAmbiguous.Error() + " " + errAmbiguous.Error()},
		{"a,", "not a number not a number"},
		{"a,NaN", "not a number not a number"},
		{"a,0x10", "not a number not a number"},
		{"a,1.2.3", "not a number not a number"},
		{"a,1 2", "not a number not a number"},
	} {
		separator := ","
		if i := strings.IndexAny(test.table, ";\t"); i >= 0 {
			separator = test.table[i : i+1]
		}
		table, err := Open(save(t, "product"+separator+"units\n"+test.table+"\n"), testSchema)
		must(t, err)
		var row *Row
		for range strings.Count(test.table, "\n") + 1 {
			row, err = table.Next()
			must(t, err)
		}
		if got := outcome(row.Int(1)) + " " + outcome(row.Float(1)); got != test.want {
			t.Errorf("%q: got %s; want %s", test.table, got, test.want)
		}
		must(t, table.Close())
	}
}

func outcome[Number any](n Number, err error) string {
	if bad, ok := errors.AsType[*RowError](err); ok {
		return bad.Problem
	}
	return fmt.Sprint(n)
}

func TestErrorsAreSafeForATerminal(t *testing.T) {
	e := RowError{File: "f", Line: 2, Column: "a\x1b[2J", Value: strings.Repeat("\a", 100), Problem: "bad"}
	if got, want := e.Error(), `f:2: "a\x1b[2J" "`+strings.Repeat(`\a`, 80)+`"...: bad`; got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	listOf := func(items int) string { return `{"product":"a,\"[","n":[0` + strings.Repeat(",0", items-1) + "]}\n" }
	wantRows(t, save(t, listOf(maxJSONValues-2)), schemaOf("product"), `a,"[`)
	for content, want := range map[string]string{
		listOf(maxJSONValues - 1):                           "the limit of 100000 values",
		"product" + strings.Repeat(",x", maxColumns) + "\n": "the limit of 16384 cells",
		"# sales\n" + `{"product": "a", "units": 1}` + "\n": "remove the lines above",
		"\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00":              "--long=29",
	} {
		_, err := readAll(save(t, content), schemaOf("product"))
		wantError(t, err, want)
	}
}

func TestPythonsNaNIsAMissingValue(t *testing.T) {
	wantRows(t, save(t, `{"product": NaN, "units": 1}`+"\n"+`{"product": "NaN", "units": NaN}`), testSchema, "~1", "NaN~")
}
