package orders

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
)

// doubts tell the unread columns that look as if they decide what counts. Each
// pattern is for a folded header.
var doubts = []struct {
	field        int
	like, unlike *regexp.Regexp
	what         string
	onlyIfUnread bool // a table has one such column
	mustVary     bool
}{
	{fieldState, regexp.MustCompile(`status|^(event|action|behaviou?r|transaction|order|record|document|line)?(type|kind)$|^(event|eventname|action|stage)$`),
		regexp.MustCompile(`tax|marital|url|date|at$`), "which rows are sales", false, true},
	{fieldQuantity, regexp.MustCompile(`qty|quant|units|pieces|^pcs$|^count$|cantidad`), regexp.MustCompile(`total|stock|refund|return`), "the units", true, false},
	{fieldRefunded, regexp.MustCompile(`refund|return|chargeback`), regexp.MustCompile(`amount|total|tax|reason|price|policy|returning|status`), "refunds", true, false},
	{fieldCancelled, regexp.MustCompile(`cancel|void`), regexp.MustCompile(`amount|total|tax|reason|price|policy|status`), "cancellations", true, false},
	{fieldStore, regexp.MustCompile(`store|shop|^(marketplace|site|website|branch|outlet)(id|name|code)?$`), regexp.MustCompile(`credit|currency|rate|shopp|shopify|restore`),
		"stores whose order numbers may clash", true, true},
	{fieldUpdated, regexp.MustCompile(`updated|modified|^(version|revision)$`), regexp.MustCompile(`by$|customer`), "which version of a row is newer", true, false},
}

// noteDoubts names those columns, each with the flag that reads it.
func (c *chooser) noteDoubts() {
	for column, header := range c.Header {
		name := table.Fold(header)
		if slices.ContainsFunc(c.Columns, func(read int) bool { return read >= 0 && c.Header[read] == header }) {
			continue
		}
		if name == "timezone" && c.reader.options.Zone.String() == "UTC" {
			c.notef("column %s is not read, so times with no offset are taken for UTC; --tz names their zone", message.Quote(header))
		}
		for _, d := range doubts {
			if !d.like.MatchString(name) || d.unlike.MatchString(name) || c.Chosen(d.field) || d.onlyIfUnread && c.has(d.field) {
				continue
			}
			values := c.Sample(column).Values
			if len(values) > 1 || len(values) == 1 && !isNothing(values[0]) && (!d.mustVary || c.reader.takesAway(values[0])) {
				c.notef("column %s is not read, but may hold %s; --column %s reads it", message.Quote(header), d.what, message.ShellWord(fields[d.field].Name+"="+header))
			}
			break
		}
	}
}

// has is Has, with the columns that say the same another way.
func (c *chooser) has(field int) bool {
	return c.Has(field) || field == fieldRefunded && c.Has(fieldRemaining) || field == fieldQuantity && (c.isWide() || c.headers) ||
		field == fieldCancelled && c.Has(fieldVoided)
}

func isNothing(value string) bool {
	return strings.Trim(value, "0.,") == "" || oneOf(value, "false", "no", "f", "n")
}

func (l *layout) notef(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}
