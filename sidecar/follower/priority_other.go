//go:build !linux

package follower

// atLowPriority only does the work, since a thread has no priority of its own here.
func atLowPriority(work func() error) error { return work() }
