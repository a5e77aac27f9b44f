package dates

import (
	"bytes"
	"time"
	"unicode"
	"unicode/utf8"
)

// stamp is a time as it was written, before an order and a zone are applied.
type stamp struct {
	date       [3]number // year, month and day; as written if needsOrder
	needsOrder bool
	dotted     bool

	clock int // seconds since midnight

	hasOffset bool
	offset    int // seconds east of Greenwich
	zoneName  []byte
}

type number struct{ value, digits int }

// day returns the date in days since 1970.
func (s *stamp) day(order Order) (int64, bool) {
	y, m, d := s.date[0], s.date[1], s.date[2]
	switch {
	case s.needsOrder && order == DayFirst:
		d, m, y = y, m, d
	case s.needsOrder && order == MonthFirst:
		m, d, y = y, m, d
	}
	year := y.value
	switch {
	case y.digits == 2 && year < 70:
		year += 2000
	case y.digits == 2:
		year += 1900
	case y.digits != 4:
		return 0, false
	}
	if m.value < 1 || m.value > 12 || d.value < 1 || d.digits > 2 || m.digits > 2 {
		return 0, false
	}
	t := time.Date(year, time.Month(m.value), d.value, 0, 0, 0, 0, time.UTC)
	return t.Unix() / secondsADay, d.value <= 28 || t.Day() == d.value
}

func (s *stamp) scan(text []byte) error {
	c := cursor{rest: bytes.TrimSpace(text)}
	if whole, fraction, ok := decimal(c.rest); ok {
		return s.scanNumber(whole, fraction)
	}
	return s.scanWords(&c)
}

// scanWords reads a date, then perhaps a time of day and a zone.
func (s *stamp) scanWords(c *cursor) error {
	var numbers [3]number
	n, month, monthAt, hasClock := 0, 0, 0, false
	for n < 3 && (n < 2 || month == 0) {
		switch c.skip(" ,/-."); {
		case c.atClock() && month != 0 && monthAt == 0 && n == 1 && !hasClock: // Fri Dec 25 21:00:00 UTC 2026
			hasClock = true
			if err := s.scanClock(c); err != nil {
				return err
			}
		case c.atDigit():
			numbers[n] = c.number()
			if n == 0 && numbers[0].digits == 8 && month == 0 { // 20261225T210000Z
				numbers, n = compactDate(numbers[0].value), 2
			} else if n == 0 {
				s.dotted = c.at('.')
			}
			n++
		default:
			m, ok := lookUpWord(c.word())
			if !ok {
				return errSpelling
			}
			if m != 0 { // of two the later stands, as "mar" is also a Tuesday
				month, monthAt = m, n
			}
		}
	}
	switch named := (number{month, 2}); {
	case month == 0:
		s.date, s.needsOrder = numbers, numbers[0].digits <= 2
	case numbers[0].digits == 4:
		s.date = [3]number{numbers[0], named, numbers[1]}
	case monthAt <= 1:
		s.date = [3]number{numbers[1], named, numbers[0]}
	default:
		return errSpelling
	}
	for c.skip(" ,.-_:@"); !hasClock && len(c.rest) > 0; c.skip(" ,.") {
		before := *c
		if _, filler := lookUpWord(c.word()); !filler {
			*c = before
			if err := s.scanClock(c); err != nil {
				return err
			}
			break
		}
	}
	if len(c.rest) > 0 {
		return errSpelling
	}
	return nil
}

func compactDate(yyyymmdd int) [3]number {
	return [3]number{{yyyymmdd / 10000, 4}, {yyyymmdd / 100 % 100, 2}, {yyyymmdd % 100, 2}}
}

// scanClock reads a time of day and its zone.
func (s *stamp) scanClock(c *cursor) error {
	var minute, second int
	first := c.number()
	hour, bare := first.value, false
	switch {
	case first.digits == 6:
		hour, minute, second = hour/10000, hour/100%100, hour%100
	case first.digits == 4:
		hour, minute = hour/100, hour%100
	case first.digits == 0 || first.digits > 2:
		return errSpelling
	case c.pairAfter(":.h", &minute):
		c.pairAfter(":.", &second)
	default:
		bare = first.digits == 1
	}
	if len(c.rest) > 1 && (c.at('.') || c.at(',')) && isDigit(c.rest[1]) {
		c.rest = c.rest[1:]
		c.digits()
	}
	if c.skip(" "); len(c.rest) > 0 {
		if pm, ok := c.meridiem(); ok {
			if hour > 12 {
				return errClock
			}
			if hour, bare = hour%12, false; pm {
				hour += 12
			}
		}
	}
	if bare {
		return errSpelling
	}
	s.clock = hour*3600 + minute*60 + min(second, 59) // a leap second stays in its hour
	if minute > 59 || second > 60 || s.clock > secondsADay {
		return errClock
	}
	return s.scanZone(c)
}

// scanZone reads what may follow a time of day: Z, +01:00, GMT+0100, -0500 EST, (CET).
func (s *stamp) scanZone(c *cursor) error {
	c.skip(" ")
	switch name := c.word(); {
	case len(name) == 0 || is(name, "uhr") || is(name, "h"):
	case is(name, "z") || is(name, "utc") || is(name, "gmt") || is(name, "ut"):
		s.hasOffset, s.offset = true, 0
	case len(name) >= 3 && len(name) <= 5 && !bytes.ContainsFunc(name, func(r rune) bool { return r < 'A' || r > 'Z' }):
		s.hasOffset, s.zoneName = false, name
	default:
		return errSpelling
	}
	if c.skip(" "); c.at('+') || c.at('-') {
		west := c.at('-')
		c.rest = c.rest[1:]
		n, minutes := c.number(), 0
		switch n.digits {
		case 3, 4:
			n.value, minutes = n.value/100, n.value%100
		case 1, 2:
			c.pairAfter(":", &minutes)
		default:
			return errSpelling
		}
		if n.value > 18 || minutes > 59 {
			return errClock
		}
		if s.hasOffset, s.offset = true, n.value*3600+minutes*60; west {
			s.offset = -s.offset
		}
		c.skip(" ")
		c.word() // a name after an offset adds nothing
	}
	if c.skip(" "); s.hasOffset && (c.at('(') || c.at('[')) && bytes.ContainsAny(c.rest[len(c.rest)-1:], ")]") {
		c.rest = nil
	}
	return nil
}

// decimal splits a number such as 46381.875 or 46381,875.
func decimal(text []byte) (whole number, fraction float64, ok bool) {
	c := cursor{rest: text}
	whole = c.number()
	if c.at('.') || c.at(',') {
		c.rest = c.rest[1:]
		scale := 1.0
		for _, digit := range c.digits() {
			scale /= 10
			fraction += float64(digit-'0') * scale
		}
	}
	return whole, fraction, whole.digits > 0 && len(c.rest) == 0
}

// scanNumber tells the kinds of bare number apart by their length.
func (s *stamp) scanNumber(whole number, fraction float64) error {
	const spreadsheetEpoch = 25569 // 1970-01-01 in days since 1899-12-30
	v := int64(whole.value)
	switch {
	case whole.digits == 5:
		s.setSeconds((v-spreadsheetEpoch)*secondsADay + secondsOf(fraction))
	case whole.digits == 8:
		s.date = compactDate(whole.value)
	case whole.digits == 12 && v/1e10 == 20: // 202612252100; as milliseconds it would be in 1976
		return s.scanNumber(number{whole.value * 100, 14}, 0)
	case whole.digits == 14:
		s.date = compactDate(int(v / 1e6))
		hour, minute, second := v/1e4%100, v/100%100, v%100
		if hour > 23 || minute > 59 || second > 59 {
			return errClock
		}
		s.clock = int(hour*3600 + minute*60 + second)
	case whole.digits == 10 && v/1e8 == 20: // 2026122521 is an hour, or seconds in 2034
		if _, isDate := (&stamp{date: compactDate(int(v / 100))}).day(Undecided); isDate && v%100 < 24 {
			return errHourOrSeconds
		}
		fallthrough
	case whole.digits >= 9 && whole.digits <= 19 && whole.digits%3 != 2:
		for digits := whole.digits; digits > 10; digits -= 3 {
			v /= 1000
		}
		s.setSeconds(v)
		s.hasOffset = true
	default:
		return errSpelling
	}
	return nil
}

func secondsOf(partOfDay float64) int64 { return int64(partOfDay*secondsADay + 0.5) }

func (s *stamp) setSeconds(t int64) {
	utc := time.Unix(t, 0).UTC()
	year, month, day := utc.Date()
	s.date = [3]number{{year, 4}, {int(month), 2}, {day, 2}}
	s.clock = utc.Hour()*3600 + utc.Minute()*60 + utc.Second()
}

// replaceClock sets the time of day from a column of its own.
func (s *stamp) replaceClock(text []byte) error {
	text = bytes.TrimSpace(text)
	if whole, fraction, ok := decimal(text); ok && whole == (number{0, 1}) && len(text) != len("0.30") {
		s.clock = int(secondsOf(fraction))
		return nil
	}
	if c := (cursor{rest: text}); s.scanClock(&c) == nil && len(c.rest) == 0 && !hasDate(text) {
		return nil
	}
	var whole stamp
	if whole.scan(text) != nil || !bytes.ContainsRune(text, ':') {
		return errClock
	}
	s.clock, s.hasOffset, s.offset, s.zoneName = whole.clock, whole.hasOffset, whole.offset, whole.zoneName
	return nil
}

// hasDate tells 2026-12 from a time of day with an offset, 20:26-12.
func hasDate(text []byte) bool {
	return len(text) > 4 && text[4] == '-' && !bytes.ContainsRune(text[:4], ':')
}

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
