package table

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// input is a file's content, with the layers that are around it taken off.
type input struct {
	*bufio.Reader
	file     *os.File     // set while offsets in the content are offsets in this regular file
	consumed atomic.Int64 // bytes read from the file and not yet reported by a block
}

// wrap puts a layer of decoding on the input.
func (in *input) wrap(r io.Reader) {
	in.Reader, in.file = bufio.NewReader(stickyReader{r, new(error)}), nil
}

// starts reports whether the content starts with prefix. A failure to read
// comes again at the next read.
func (in *input) starts(prefix string) bool {
	head, _ := in.Peek(len(prefix))
	return string(head) == prefix
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}

// stickyReader repeats its first error, which bufio's Peek would swallow.
type stickyReader struct {
	io.Reader
	err *error
}

func (s stickyReader) Read(p []byte) (n int, err error) {
	if *s.err == nil {
		n, *s.err = s.Reader.Read(p)
	}
	return n, *s.err
}

// openSource tells the format from the content and reads the header.
func (t *Table) openSource(ctx context.Context, from *Position) error {
	r, err := t.File.Open()
	if err != nil {
		return errors.Unwrap(err) // the caller names the file
	}
	t.closers = append(t.closers, r.Close)
	in := new(input)
	if f, ok := r.(*os.File); ok && isRegular(f) {
		in.wrap(countingReader{f, &in.consumed})
		in.file = f
	} else {
		in.wrap(countingReader{t.interruptible(ctx, r), &in.consumed})
	}
	if err := t.decompress(in); err != nil {
		return err
	}
	switch {
	case in.starts("PAR1"):
		return t.openParquet(in)
	case in.starts("PK\x03\x04"):
		return t.openWorkbook(in)
	case in.starts("Obj\x01"):
		return errors.New("this is an Avro file; write the table as Parquet, CSV or JSON Lines")
	case in.starts("\xd0\xcf\x11\xe0"):
		return errors.New("this is an old (.xls) or password-protected workbook; save it as .xlsx or CSV")
	}
	decode(in, t.schema.Encoding)
	return t.openText(in, from)
}

func isRegular(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}

// interruptible lets ctx end a read from a pipe that has fallen silent.
func (t *Table) interruptible(ctx context.Context, r io.Reader) io.Reader {
	if ctx.Done() == nil {
		return r
	}
	out, in := io.Pipe()
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	t.closers = append(t.closers, func() error {
		stop()
		return out.Close()
	})
	return out
}

func (t *Table) decompress(in *input) error {
	switch {
	case in.starts("\x1f\x8b"):
		r, err := gzip.NewReader(in.Reader)
		if err != nil {
			return err
		}
		in.wrap(r)
	case in.starts("\x28\xb5\x2f\xfd"), in.starts("\x50\x2a\x4d\x18"): // pzstd starts with a frame to skip
		r, err := zstd.NewReader(in.Reader)
		if err != nil {
			return err
		}
		t.closers = append(t.closers, r.IOReadCloser().Close)
		in.wrap(r)
	}
	return nil
}
