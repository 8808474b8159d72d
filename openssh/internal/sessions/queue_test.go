package sessions

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersGoOneAtATimeOnlyAfterARefusal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		refused bool
		since   time.Duration
		through int
	}{
		"never refused":    {false, 0, 3},
		"just refused":     {true, 0, 1},
		"refused long ago": {true, crowdedFor, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			queue, through := NewQueue(), make(chan *Caller, 3)
			if c.refused {
				queue.Refused()
			}
			time.Sleep(c.since)
			for range 3 {
				go func() {
					if caller := queue.NewCaller(); caller.AwaitTurn(t.Context()) == nil {
						through <- caller
					}
				}()
			}
			synctest.Wait()
			if len(through) != c.through {
				t.Errorf("%s: %d callers went through, want %d", name, len(through), c.through)
			}
			// If leaving did not let the next caller through, the bubble would report a deadlock.
			for range 3 {
				(<-through).Leave()
			}
		})
	}
}

func TestACallerWhoGivesUpLeavesTheHeadInPlace(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		queue := NewQueue()
		queue.Refused()
		if err := queue.NewCaller().AwaitTurn(t.Context()); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			caller := queue.NewCaller()
			if err := caller.AwaitTurn(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a second caller got %v", err)
			}
			caller.Leave()
			cancel()
		}
	})
}

func TestPausesGrowUntilASessionIsFreed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		queue := NewQueue()
		caller := queue.NewCaller()
		var pauses []int64
		for i := range 10 {
			if i == 8 {
				queue.Freed()
			}
			start := time.Now()
			if err := caller.Pause(t.Context()); err != nil {
				t.Fatal(err)
			}
			pauses = append(pauses, time.Since(start).Milliseconds())
		}
		if want := []int64{10, 20, 40, 80, 160, 320, 500, 500, 0, 10}; !slices.Equal(pauses, want) {
			t.Errorf("paused for %v ms, want %v", pauses, want)
		}
	})
}
