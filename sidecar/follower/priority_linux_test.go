package follower

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyThePatchingThreadYields(t *testing.T) {
	nice := func() int {
		priority, _ := unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid())
		return 20 - priority
	}
	before, during := nice(), 0
	for range 20 {
		must(t, atLowPriority(func() error { during = nice(); return nil }))
		if after := nice(); during != max(before, niceness) || after != before {
			t.Fatalf("niceness %d before, %d during and %d after", before, during, after)
		}
	}
}
