// Package fanout does a tool's work on many hosts at once, and shows equal results once.
//
// The tool's input is [args.OnFleet]. Its handler makes a [Tally], gives [Tally.Run] the work for one host, and returns
// [Tally.Result].
package fanout

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"ssh-mcp/openssh/run"
	"ssh-mcp/tools/internal/args"
	"ssh-mcp/tools/internal/enforce"
	"ssh-mcp/tools/policy"
)

// Blocked is the outcome of work that the rules refused.
const Blocked run.Outcome = "blocked"

// Work is what a tool does on one host. Hosts share an entry if it prints the same and ends in the same way.
type Work func(host *run.Host, stdout, stderr io.Writer) (run.Result, error)

// Run does the work on each of the call's hosts. A host's failure is part of the tally; the error is for a bug.
func (t *Tally) Run(ctx context.Context, fleet args.Fleet, work Work) error {
	c := t.call
	c.Advance(0, int64(len(c.Fleet)), fmt.Sprintf("0 of %d hosts", len(c.Fleet)))
	// A host that waited for a place in the pool would spend its timeout there.
	slots := make(chan struct{}, min(fleet.Concurrency, c.SSH.Options().PoolSize))
	var running errgroup.Group
	for _, index := range t.visitingOrder(fleet) {
		slots <- struct{}{}
		if why := t.whyNotStart(ctx, fleet); why != "" {
			t.skip(index, "not started: "+why)
			<-slots
			continue
		}
		running.Go(func() error {
			defer func() { <-slots }()
			return t.visit(index, func(v *visit) (run.Result, error) { return t.workOn(ctx, c.Fleet[index], v, work) })
		})
	}
	return running.Wait()
}

// whyNotStart returns the reason to start no more hosts, or the empty text.
func (t *Tally) whyNotStart(ctx context.Context, fleet args.Fleet) string {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx).Error()
	case fleet.MaxFailures > 0 && t.failures() >= fleet.MaxFailures:
		return fmt.Sprintf("max_failures (%d) was reached", fleet.MaxFailures)
	}
	return ""
}

// visitingOrder is the order given, unless the fleet outnumbers the pool. Then the hosts that are still
// connected go first, or each would lose its place just before its turn. A rollout keeps its order.
func (t *Tally) visitingOrder(fleet args.Fleet) []int {
	var first, rest []int
	pooled := t.call.SSH.PooledHosts()
	reorder := len(t.hosts) > t.call.SSH.Options().PoolSize && fleet.MaxFailures == 0 && fleet.Concurrency > 1
	for index, host := range t.hosts {
		if reorder && pooled[host.alias] {
			first = append(first, index)
		} else {
			rest = append(rest, index)
		}
	}
	return append(first, rest...)
}

func (t *Tally) workOn(ctx context.Context, d *enforce.Destination, v *visit, work Work) (run.Result, error) {
	host, err := t.call.ConnectTo(ctx, d)
	if _, refused := errors.AsType[*policy.Refusal](err); refused {
		return run.Result{Outcome: Blocked}, err
	} else if err != nil {
		return run.Result{Outcome: run.NotRun}, err
	}
	defer host.Release()
	// A spare would leave a process on each side for every host.
	host.NoSpare = true
	ran, err := work(host, &v.stdout, &v.stderr)
	ran.Notes = append(ran.Notes, host.TakeNotes()...)
	return ran, err
}
