package rankfile

import "fmt"

// An Attachment is something optional that a file may hold, in sections that older
// readers skip. A patch carries such a section only when its bytes change. The zero
// Attachment is empty.
type Attachment struct{ sections []attached }

type attached struct {
	tag  string
	body []byte
}

// Attach adds attachments, at most one of each kind, for [Writer.Finish] to write.
func (w *Writer) Attach(attachments ...Attachment) {
	for _, a := range attachments {
		w.attached = append(w.attached, a.sections...)
	}
}

// numberedTag names one of a family of sections, such as "v012".
func numberedTag(family byte, number int) string { return fmt.Sprintf("%c%03d", family, number) }
