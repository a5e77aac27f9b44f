package dates

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// cursor is the unread part of a text.
type cursor struct{ rest []byte }

func isDigit(b byte) bool { return b-'0' <= 9 }

func (c *cursor) at(b byte) bool { return len(c.rest) > 0 && c.rest[0] == b }

func (c *cursor) atDigit() bool { return len(c.rest) > 0 && isDigit(c.rest[0]) }

func (c *cursor) atClock() bool {
	ahead := *c
	return len(ahead.digits()) > 0 && ahead.at(':')
}

// skip passes any of the given ASCII marks, and white space of every kind.
func (c *cursor) skip(marks string) {
	for len(c.rest) > 0 && !isDigit(c.rest[0]) {
		r, size := utf8.DecodeRune(c.rest)
		if !unicode.IsSpace(r) && !oneOf(c.rest[0], marks) {
			return
		}
		c.rest = c.rest[size:]
	}
}

func oneOf(b byte, marks string) bool {
	for i := range len(marks) {
		if marks[i] == b {
			return true
		}
	}
	return false
}

func (c *cursor) digits() []byte {
	n := 0
	for n < len(c.rest) && isDigit(c.rest[n]) {
		n++
	}
	digits := c.rest[:n]
	c.rest = c.rest[n:]
	return digits
}

// number reads digits. Its value means nothing past 19 of them.
func (c *cursor) number() number {
	digits := c.digits()
	n := number{digits: len(digits)}
	for _, digit := range digits {
		n.value = n.value*10 + int(digit-'0')
	}
	return n
}

// pairAfter reads one of the marks and one or two digits, if they come next.
func (c *cursor) pairAfter(marks string, value *int) bool {
	if len(c.rest) == 0 || !oneOf(c.rest[0], marks) {
		return false
	}
	ahead := cursor{rest: c.rest[1:]}
	n := ahead.number()
	if n.digits != 2 && (n.digits != 1 || c.rest[0] != ':') {
		return false
	}
	*c, *value = ahead, n.value
	return true
}

func (c *cursor) word() []byte {
	n := 0
	for n < len(c.rest) {
		r, size := utf8.DecodeRune(c.rest[n:])
		if !unicode.IsLetter(r) {
			break
		}
		n += size
	}
	word := c.rest[:n]
	c.rest = c.rest[n:]
	return word
}

// meridiem reads AM, pm, a.m. or p. m.
func (c *cursor) meridiem() (pm, ok bool) {
	ahead := *c
	word := ahead.word()
	if len(word) == 1 {
		if ahead.skip("."); !is(ahead.word(), "m") {
			return false, false
		}
	} else if len(word) != 2 || word[1]|0x20 != 'm' {
		return false, false
	}
	if letter := word[0] | 0x20; letter != 'a' && letter != 'p' {
		return false, false
	}
	ahead.skip(".")
	*c = ahead
	return word[0]|0x20 == 'p', true
}

func is(word []byte, lower string) bool {
	return len(word) == len(lower) && bytes.EqualFold(word, []byte(lower))
}
