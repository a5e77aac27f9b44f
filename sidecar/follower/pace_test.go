package follower

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestPatchingIsSpreadOverHalfTheTimeToActivation(t *testing.T) {
	for _, c := range []struct {
		name              string
		size              int64
		left, work, takes time.Duration
	}{
		{"a large file", 2e9, 2 * time.Minute, 100 * time.Millisecond, 59400 * time.Millisecond},
		{"a slow pod", 2e9, 2 * time.Minute, time.Second, 100 * time.Second},
		{"a small file", 1e7, 2 * time.Minute, 0, 990 * time.Millisecond},
		{"a version that is due", 2e9, -time.Second, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, block := time.Now(), make([]byte, c.size/100)
			w := paced(t.Context(), io.Discard, c.size, start.Add(c.left))
			for range 100 {
				time.Sleep(c.work)
				_, err := w.Write(block)
				must(t, err)
			}
			if took := time.Since(start); took.Round(time.Millisecond) != c.takes {
				t.Errorf("%s took %s, want %s", c.name, took, c.takes)
			}
		})
	}
}
