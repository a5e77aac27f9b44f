package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
)

func nothing(_, _ int) error { return nil }

func TestJobsAreCommittedInOrderUnderTheirWorkersNumbers(t *testing.T) {
	var prepared [5]int
	var committed []int
	err := InOrder(t.Context(), len(prepared), 1000, func(worker, job int) error {
		for range job % 7 {
			runtime.Gosched()
		}
		prepared[worker] = job
		return nil
	}, func(worker, _ int) error {
		committed = append(committed, prepared[worker])
		return nil
	})
	if err != nil || !slices.IsSorted(committed) || len(slices.Compact(committed)) != 1000 {
		t.Errorf("committed %v, error %v", committed, err)
	}
}

func TestTheLowestFailureIsReportedAndNothingAfterItIsCommitted(t *testing.T) {
	failing := func() Step {
		later := make(chan struct{})
		return func(_, job int) error {
			switch job {
			case 10:
				<-later
			case 11:
				close(later)
			default:
				return nil
			}
			return fmt.Errorf("job %d", job)
		}
	}
	commits := 0
	err := InOrder(t.Context(), 4, 100, failing(), func(_, _ int) error { commits++; return nil })
	if fmt.Sprint(err) != "job 10" || commits != 10 {
		t.Errorf("InOrder: %d commits, error %v", commits, err)
	}
	if err := Each(t.Context(), 4, 100, failing()); fmt.Sprint(err) != "job 10" {
		t.Errorf("Each: %v", err)
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	last := 0
	err := InOrder(ctx, 3, 1000, nothing, func(_, job int) error {
		if last = job; job == 5 {
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) || last > 7 {
		t.Errorf("went on to job %d, error %v", last, err)
	}
}

func TestTheCallersGuardCoversTheJobs(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if got := recover(); got != "guarded: true" {
			t.Errorf("recovered %v", got)
		}
	}()
	_ = InOrder(t.Context(), 2, 10, func(_, _ int) error { panic(fmt.Sprint("guarded: ", debug.SetPanicOnFault(true))) }, nothing)
}
