package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

// duckDBPatience is how many times our own time DuckDB gets for a build.
const duckDBPatience = 5

// duckDBSlice is how many products DuckDB groups at a time. Its lists must fit in memory, and
// those of a full-size shop overflow 24 GB.
const duckDBSlice = 5_000_000

// timeCommand runs cmd, and returns its time and the peak of its own memory. That leaves
// out the files that it maps, which the kernel can drop.
func timeCommand(cmd *exec.Cmd) (took time.Duration, memory int64, err error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start, done := time.Now(), make(chan error)
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			memory = max(memory, ownMemory(cmd.Process.Pid))
		case err := <-done:
			if err != nil {
				return 0, 0, fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, bytes.TrimSpace(stderr.Bytes()))
			}
			return time.Since(start), memory, nil
		}
	}
}

// program builds the salesrank command of the checkout that bench is in.
func (b *bench) program() (string, error) {
	path := filepath.Join(b.scratch, "salesrank")
	cmd := b.command("go", "build", "-C", "..", "-o", path, "./cmd/salesrank")
	if _, _, err := timeCommand(cmd); err != nil {
		return "", fmt.Errorf("building salesrank, which needs bench to be run from its own directory: %w", err)
	}
	return path, nil
}

func (b *bench) build() error {
	paths := map[string]string{}
	for _, name := range []string{"categories.csv", "lists.csv", "lists.parquet", bareFile} {
		var err error
		if paths[name], err = b.input(name); err != nil {
			return err
		}
	}
	program, err := b.program()
	if err != nil {
		return err
	}
	withDuckDB := installed("duckdb")
	var outputs []string
	table("Building from sorted lists", "input", "size", "`salesrank build`", "peak memory", "DuckDB, grouping by product", "its peak memory", "its time over ours")
	for _, name := range []string{"lists.csv", "lists.parquet"} {
		if err := readThrough(paths[name]); err != nil {
			return err
		}
		out := filepath.Join(b.scratch, name+".rank")
		took, memory, err := timeCommand(b.command(program, "build", paths[name],
			"--categories", paths["categories.csv"], "--at", hourTime(1).Format(time.RFC3339), "--out", out))
		if err != nil {
			return err
		}
		outputs = append(outputs, out)
		duckDB := []string{"", "", ""}
		if withDuckDB {
			if duckDB, err = b.duckDBGroup(paths[name], took); err != nil {
				return err
			}
		}
		row(append([]string{name, megabytes(fileSize(paths[name])), elapsed(took), megabytes(memory)}, duckDB...)...)
	}
	return loader.Read(paths[bareFile], func(want *rankfile.File) error {
		for _, path := range outputs {
			err := loader.Read(path, func(got *rankfile.File) error {
				if got.Version() != want.Version() {
					return fmt.Errorf("build made %s, but these ranks are %s", got.Version(), want.Version())
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// readThrough brings a file into the page cache, for whoever runs first.
func readThrough(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(io.Discard, f)
	return err
}

// duckDBGroup has DuckDB write each product with its ranks, and returns its cells of the table.
func (b *bench) duckDBGroup(lists string, ours time.Duration) ([]string, error) {
	limit := max(duckDBPatience*ours, time.Minute)
	ctx, cancel := context.WithTimeout(b.ctx, limit)
	defer cancel()
	dir, err := os.MkdirTemp(b.scratch, "duckdb")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	source := sqlText(lists)
	if filepath.Ext(lists) == ".csv" {
		source = "read_csv(" + source + ", header = true, columns = {category: 'VARCHAR', rank: 'INTEGER', product: 'VARCHAR'})"
	}
	script, sources := "SET memory_limit = '12GB';\n", []string{source}
	if slices := b.products / duckDBSlice; slices > 1 {
		script, sources = script+fmt.Sprintf("COPY (SELECT *, hash(product) %% %d AS slice FROM %s) TO %s (FORMAT parquet, PARTITION_BY slice);\n", slices, source, sqlText(dir)), nil
		for slice := range slices {
			sources = append(sources, sqlText(filepath.Join(dir, fmt.Sprint("slice=", slice), "*.parquet")))
		}
	}
	for i, source := range sources {
		script += fmt.Sprintf("COPY (SELECT product, list(category) AS categories, list(rank) AS ranks FROM %s GROUP BY product) TO %s;\n",
			source, sqlText(filepath.Join(dir, fmt.Sprint(i, ".parquet"))))
	}
	took, memory, err := timeCommand(b.duckDB(ctx, script))
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return []string{"stopped at " + elapsed(limit), "", "over " + ratio(float64(limit), float64(ours))}, nil
	case err != nil && strings.Contains(err.Error(), "Out of Memory"):
		return []string{"out of memory", "", ""}, nil
	}
	return []string{elapsed(took), megabytes(memory), ratio(float64(took), float64(ours))}, err
}

// duckDB returns a command that runs a script in memory, free to reorder rows.
func (b *bench) duckDB(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "duckdb", "-init", os.DevNull, "-bail", "-batch", "-list", "-noheader")
	cmd.SysProcAttr, cmd.Dir = dieWithParent(), b.scratch
	cmd.Stdin = strings.NewReader("SET preserve_insertion_order = false;\nSET autoinstall_known_extensions = false;\n" + script)
	return cmd
}

func sqlText(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
