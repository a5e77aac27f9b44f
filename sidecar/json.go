package sidecar

import (
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/salesrank/salesrank/client"
)

// maxPrepared bounds the time and memory spent on one version's badge pieces.
const maxPrepared = 50_000

// prepared is the JSON that every answer from one version shares. It does not
// hold the snapshot, which would keep a retired file mapped.
type prepared struct {
	version string
	opening []byte                                 // {"version":"…","as_of":"…"
	badges  atomic.Pointer[map[string]badgePieces] // by category; nil or incomplete at will
}

// badgePieces is the JSON that all badges of one category share.
type badgePieces struct {
	before string // {"category":"…","name":"…","rank":
	after  string // the label after its number: ` in Helmets"`
}

func newPrepared(snap *client.Snapshot) *prepared {
	return &prepared{version: snap.Version(), opening: appendOpening(nil, snap.Version(), snap.AsOf())}
}

// prepare returns the pieces for the current version. The first request to see
// a new one makes them, in about a microsecond for each category; the others do
// without meanwhile, and none waits.
func (s *Server) prepare(snap *client.Snapshot) *prepared {
	old := s.prepared.Load()
	if old != nil && old.version == snap.Version() {
		return old
	}
	p := newPrepared(snap)
	if now, err := s.client.Snapshot(); err != nil || now.Version() != p.version || !s.prepared.CompareAndSwap(old, p) {
		return p
	}
	badges := map[string]badgePieces{}
	for c := range snap.Categories() {
		if len(badges) == maxPrepared {
			break
		}
		badges[c.ID] = newBadgePieces(client.Badge{Category: c.ID, Name: c.Name, Path: c.Path})
	}
	p.badges.Store(&badges)
	return p
}

func newBadgePieces(b client.Badge) badgePieces {
	var buffer [512]byte
	text := appendNames(append(buffer[:0], '{'), b.Category, b.Name, b.Path)
	text = append(text, `,"rank":`...)
	rank := len(text)
	b.Rank = 1
	text = appendEscaped(text, strings.TrimPrefix(b.String(), "#1"))
	both := string(append(text, '"')) // one allocation, so that they share cache lines
	return badgePieces{before: both[:rank], after: both[rank:]}
}

// appendBadge appends a badge's object, less the closing brace.
func (p *prepared) appendBadge(dst []byte, b *client.Badge) []byte {
	var pieces badgePieces
	if all := p.badges.Load(); all != nil {
		pieces = (*all)[b.Category]
	}
	if pieces.before == "" {
		pieces = newBadgePieces(*b)
	}
	dst = append(dst, pieces.before...)
	start := len(dst)
	dst = strconv.AppendInt(dst, int64(b.Rank), 10)
	digits := dst[start:]
	dst = appendInt(dst, `,"of":`, b.Of)
	dst = appendInt(dst, `,"previous":`, b.Previous)
	dst = append(dst, `,"label":"#`...)
	for i, digit := range digits {
		if i > 0 && (len(digits)-i)%3 == 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, digit)
	}
	return append(dst, pieces.after...)
}

func (p *prepared) appendBadges(dst []byte, badges []client.Badge) []byte {
	dst = append(dst, `,"badges":[`...)
	for i := range badges {
		dst = append(p.appendBadge(separate(dst), &badges[i]), '}')
	}
	return append(dst, ']')
}

// appendOpening opens an object with a version's name and time.
func appendOpening(dst []byte, version string, asOf time.Time) []byte {
	dst = appendText(dst, `{"version":`, version)
	dst = asOf.UTC().AppendFormat(append(dst, `,"as_of":"`...), time.RFC3339Nano)
	return append(dst, '"')
}

// appendNames appends the members that name a category. The path is left out
// where it is only the name again.
func appendNames(dst []byte, id, name, path string) []byte {
	dst = appendText(dst, `"category":`, id)
	dst = appendText(dst, `,"name":`, name)
	if path != name && path != "" {
		dst = appendText(dst, `,"path":`, path)
	}
	return dst
}

func appendRows(dst []byte, member string, rows []client.Row) []byte {
	dst = append(append(dst, member...), '[')
	for i := range rows {
		row := &rows[i]
		dst = appendInt(separate(dst), `{"rank":`, row.Rank)
		dst = appendText(dst, `,"product":`, row.Product)
		if row.Title != "" {
			dst = appendText(dst, `,"title":`, row.Title)
		}
		if row.HasScore {
			dst = appendScore(dst, row.Score)
		}
		if row.HasUnits {
			dst = strconv.AppendInt(append(dst, `,"units":`...), row.Units, 10)
		}
		dst = append(appendInt(dst, `,"previous":`, row.Previous), '}')
	}
	return append(dst, ']')
}

// appendScore gives a score the 24 significant bits that a rankfile stores, so
// 5787.4 does not become 5787.39990234375.
func appendScore(dst []byte, score float64) []byte {
	size := math.Abs(score)
	if !(size <= math.MaxFloat32) { // JSON has no infinity or NaN
		return dst
	}
	format := byte('f')
	if size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return strconv.AppendFloat(append(dst, `,"score":`...), score, format, -1, 32)
}

// separate appends the comma before an array's element, unless it is the first.
func separate(dst []byte) []byte {
	if dst[len(dst)-1] == '[' {
		return dst
	}
	return append(dst, ',')
}

func appendInt(dst []byte, member string, n int) []byte {
	return strconv.AppendInt(append(dst, member...), int64(n), 10)
}

func appendText(dst []byte, member, text string) []byte {
	return appendString(append(dst, member...), text)
}

func appendString(dst []byte, text string) []byte {
	return append(appendEscaped(append(dst, '"'), text), '"')
}

// appendEscaped appends the inside of a JSON string. Beyond what JSON requires it
// escapes '<' and the control characters, so that an answer is inert inside a
// script element and on a terminal.
func appendEscaped(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	copied := 0
	for i := 0; i < len(text); {
		if b := text[i]; b >= ' ' && b < 0x7f && b != '"' && b != '\\' && b != '<' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if r >= 0xa0 && r != '\u2028' && r != '\u2029' && r != utf8.RuneError {
			i += size
			continue
		}
		dst = append(dst, text[copied:i]...)
		if r == '"' || r == '\\' {
			dst = append(dst, '\\', byte(r))
		} else {
			dst = append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
		i += size
		copied = i
	}
	return append(dst, text[copied:]...)
}
