package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestExports ranks each archive's files with its "args:". The result must have the units
// under "want:" and a summary with each "says:", or fail with each "fails:". That holds
// from scratch, through a ledger that is given one file at a time, and with the files
// saved as a spreadsheet would.
func TestExports(t *testing.T) {
	own, _ := filepath.Glob("testdata/exports/*.txtar")
	shared, _ := filepath.Glob("../../../shared/orders/*.txtar")
	if len(shared) == 0 {
		t.Log("there is no shared/orders beside the checkout, so only the project's own archives are tried")
	}
	for _, path := range append(own, shared...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			e := exportCase{T: t, archive: archive, lines: map[string][]string{}}
			for line := range strings.Lines(string(archive.Comment)) {
				key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
				e.lines[key] = append(e.lines[key], value)
			}
			e.check("from scratch", false, nil)
			e.check("saved another way", false, resave)
			if e.lines["fails"] == nil {
				e.check("through a ledger", true, nil)
			}
		})
	}
}

type exportCase struct {
	*testing.T
	archive *txtar.Archive
	lines   map[string][]string // of the comment, by their first words
}

// resave writes a comma-separated table with tabs, CRLF, a title and headers in capitals.
func resave(name string, data []byte) []byte {
	r := csv.NewReader(bytes.NewReader(data))
	r.FieldsPerRecord = -1
	rows, err := r.ReadAll()
	if err != nil || filepath.Ext(name) != ".csv" {
		return data
	}
	for i, cell := range rows[0] {
		rows[0][i] = strings.ToUpper(cell)
	}
	out := bytes.NewBufferString("\ufeffExported on Monday\r\n\r\n")
	w := csv.NewWriter(out)
	w.Comma, w.UseCRLF = '\t', true
	_ = w.WriteAll(rows)
	return out.Bytes()
}

func (e exportCase) check(how string, ledger bool, save func(string, []byte) []byte) {
	dir, args := e.TempDir(), append([]string{"rank", "--out", "x.rank"}, strings.Fields(e.lines["args"][0])...)
	run := func(args ...string) (string, error) {
		cmd := exec.Command("salesrank", args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	var said string
	var err error
	for i, f := range slices.SortedStableFunc(slices.Values(e.archive.Files), func(a, b txtar.File) int { return cmp.Compare(a.Name[0], b.Name[0]) }) {
		path := filepath.Join(dir, f.Name)
		if save != nil {
			f.Data = save(f.Name, f.Data)
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, f.Data, 0o644)); err != nil {
			e.Fatal(err)
		}
		if ledger && strings.HasPrefix(f.Name, "orders/") {
			var out string
			if out, err = run(append(args, "--state", "ledger")...); err != nil || os.Remove(path) != nil {
				e.Fatalf("%s, at %s: %s", how, f.Name, out)
			}
			said += out
		} else if !ledger && i == len(e.archive.Files)-1 {
			said, err = run(args...)
		}
	}

	for _, words := range slices.Concat(e.lines["says"], e.lines["fails"], e.lines["or says"]) {
		if !strings.Contains(strings.ToLower(said), strings.ToLower(words)) {
			e.Errorf("%s, it does not say %q:\n%s", how, words, said)
		}
	}
	if (err != nil) != (e.lines["fails"] != nil) {
		e.Fatalf("%s: %v\n%s", how, err, said)
	} else if err != nil || e.lines["or says"] != nil {
		return
	}
	table, _ := run("export", "x.rank")
	var got []string
	for line := range strings.Lines(table) {
		if cells := strings.Split(line, ","); cells[0] == "overall" {
			got = append(got, cells[2]+"="+cells[4])
		}
	}
	if want := strings.Fields(e.lines["want"][0]); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		e.Errorf("%s: got %v, want %v\n%s", how, got, want, said)
	}
}
