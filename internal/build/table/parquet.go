package table

import "errors"

func (t *Table) openParquet(in *input) error { _, _ = t.seekable(in); return errors.ErrUnsupported }
func (t *Table) openWorkbook(*input) error   { return errors.ErrUnsupported }
