package fanout

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ssh-mcp/internal/panics"
	"ssh-mcp/tools/internal/call"
)

// defaultConcurrency is how many hosts are worked on at once, unless the call says.
const defaultConcurrency = 32

// Skipped is the hosts that were never started, by their places in the call's fleet, and the reason.
type Skipped struct {
	Hosts []int
	Why   error
}

// Visit calls work for each of the call's hosts, many at once, with the call as it is for that host. It keeps to the
// call's concurrency and max_failures, and reports progress. The error is for a panic in work.
func Visit(ctx context.Context, c *call.Call, work func(index int, host *call.Call) (succeeded bool)) (Skipped, error) {
	type ending struct {
		succeeded bool
		panicked  error
	}
	endings := make(chan ending, len(c.Fleet))
	var running, succeeded, failed int
	var panicked error
	advance := func() {
		done := succeeded + failed
		c.Advance(int64(done), int64(len(c.Fleet)), fmt.Sprintf("%d of %d hosts, %d failed", done, len(c.Fleet), failed))
	}
	awaitOne := func() {
		ended := <-endings
		running, panicked = running-1, errors.Join(panicked, ended.panicked)
		if ended.succeeded {
			succeeded++
		} else {
			failed++
		}
		advance()
	}
	advance()
	var skipped Skipped
	order := visitingOrder(c)
	for i, index := range order {
		for running >= width(c, succeeded) || len(endings) > 0 {
			awaitOne()
		}
		if skipped.Why = whyNotStart(ctx, c, failed); skipped.Why != nil {
			skipped.Hosts = order[i:]
			break
		}
		running++
		go func() {
			var ended ending
			ended.panicked = panics.Catch(func() error {
				host := c.On(c.Fleet[index])
				defer host.Release()
				ended.succeeded = work(index, host)
				return nil
			})
			endings <- ended
		}()
	}
	for running > 0 {
		awaitOne()
	}
	return skipped, panicked
}

// width is how many hosts may be in work once so many have succeeded. A limit on failures is of use only if few hosts
// start before the first has ended.
func width(c *call.Call, succeeded int) int {
	// A host that waited for a place in the pool would spend its timeout there.
	most := min(cmp.Or(c.Pace.Concurrency, defaultConcurrency), c.SSH.Options().PoolSize)
	if c.Pace.MaxFailures > 0 && c.Pace.Concurrency == 0 {
		return min(most, succeeded+1)
	}
	return most
}

// whyNotStart returns the reason to start no more hosts, if there is one.
func whyNotStart(ctx context.Context, c *call.Call, failed int) error {
	if limit := c.Pace.MaxFailures; ctx.Err() == nil && limit > 0 && failed >= limit {
		return fmt.Errorf("max_failures (%d) was reached", limit)
	}
	return context.Cause(ctx)
}

// visitingOrder is the order given, unless the fleet outnumbers the pool. Then the hosts that are still
// connected go first, or each would lose its place just before its turn. A rollout keeps its order.
func visitingOrder(c *call.Call) []int {
	var first, rest []int
	pooled := c.SSH.PooledHosts()
	reorder := len(c.Fleet) > c.SSH.Options().PoolSize && c.Pace.MaxFailures == 0 && c.Pace.Concurrency != 1
	for index, d := range c.Fleet {
		if reorder && pooled[d.Target().Host] {
			first = append(first, index)
		} else {
			rest = append(rest, index)
		}
	}
	return append(first, rest...)
}
