package main

import (
	"strconv"
	"strings"
	"unicode"
)

// printable makes a shop's text safe for one line of a terminal, by writing
// control characters, and those that reorder text, as escapes such as \x1b.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
