package table

import (
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/salesrank/salesrank/internal/message"
)

// This file is the one place where bytes become text.

// CheckEncoding refuses a name that is neither empty nor that of an encoding.
func CheckEncoding(name string) error {
	if _, err := htmlindex.Get(name); name != "" && err != nil {
		return fmt.Errorf("--encoding %s is unknown; use a name such as shift_jis, gbk, windows-1251 or iso-8859-2", message.Quote(name))
	}
	return nil
}

// decode turns the input from the named encoding into UTF-8. A byte order mark
// overrules the name. With no name only UTF-16 is decoded, which shows by its
// mark or by the zero bytes of two ASCII characters.
func decode(in *input, name string) {
	head, _ := in.Peek(4)
	zeros := func(i int) bool { return len(head) == 4 && head[i] == 0 && head[i+2] == 0 && head[1-i] != 0 }
	switch {
	case in.starts(byteOrderMark):
		return
	case name != "":
	case in.starts("\xff\xfe"), zeros(1):
		name = "utf-16le"
	case in.starts("\xfe\xff"), zeros(0):
		name = "utf-16be"
	}
	if encoding, err := htmlindex.Get(name); err == nil && encoding != unicode.UTF8 {
		in.wrap(transform.NewReader(in.Reader, unicode.BOMOverride(encoding.NewDecoder())))
	}
}

// toUTF8 reads a cell or a line that is not UTF-8 as Windows-1252, so that a
// stray byte affects no other.
func toUTF8(text []byte) []byte { return toUTF8In(new([]byte), text) }

// toUTF8In is toUTF8 with room for the result at the end of scratch.
func toUTF8In(scratch *[]byte, text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	start := len(*scratch)
	*scratch, _, _ = transform.Append(windows1252, *scratch, text) // every byte has a meaning
	return (*scratch)[start:]
}

var windows1252 = charmap.Windows1252.NewDecoder() // it has no state
