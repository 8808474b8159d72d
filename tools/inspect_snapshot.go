package tools

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"ssh-mcp/openssh/inspect"
)

var snapshotTool = define(spec[access, *snapshotResult]{
	about: about{
		name: "ssh_snapshot", title: "See how a host is doing", effect: reads,
		description: "Start here when something is wrong: load, CPU, memory, disks, top processes, failed units, containers, ports and recent errors in one call.",
	},
	handle: takeSnapshot,
})

type snapshotResult struct {
	inspect.Snapshot
	record
}

func takeSnapshot(ctx context.Context, c *call, in *access) (*snapshotResult, error) {
	host, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	snapshot, err := inspect.TakeSnapshot(ctx, host, in.Timeout.or(10*time.Second))
	if err != nil {
		return nil, err
	}
	c.adviseOnGaps(host, snapshot.Gaps)
	return &snapshotResult{Snapshot: snapshot}, nil
}

func (r *snapshotResult) text() string {
	var t healthText
	t.leadOrCalm(r.Attention, r.Gaps, r.Load != nil || r.Memory != nil || len(r.Disks) > 0)
	t.system(r.System, r.Load)
	if r.CPUPct != nil {
		t.line("CPU: %.0f%% busy", *r.CPUPct)
	}
	t.memory(r.Memory)
	t.disks(r.Disks, 8)
	t.list("Busiest", worded(r.TopCPU, func(p inspect.Process) string {
		return fmt.Sprintf("%s %d%% (pid %d, %s)", p.Name, p.CPUPct, p.PID, p.User)
	}), 5)
	t.list("Largest", worded(r.TopMemory, func(p inspect.Process) string {
		return fmt.Sprintf("%s %s (pid %d, %s)", p.Name, p.Memory, p.PID, p.User)
	}), 5)
	counted := func(title string, items []string, most int) {
		t.line("%s (%d): %s", title, len(items), cmp.Or(inspect.Some(items, most), "none"))
	}
	if r.Services != nil {
		counted("Running services", worded(*r.Services, func(s inspect.State) string { return s.Name }), 40)
	}
	if r.ContainersRunning != nil {
		counted("Running containers", worded(*r.ContainersRunning, func(s inspect.State) string { return s.Name + " (" + s.Status + ")" }), 20)
	}
	if r.Listening != nil {
		counted("TCP ports", worded(*r.Listening, wordPort), 30)
	}
	if r.RecentErrors != nil {
		t.line("Errors in %s: %d", r.ErrorsScope, *r.RecentErrors)
		for _, line := range *r.ErrorLines {
			t.line("  %s", line.Message)
		}
	}
	return t.String()
}

func wordPort(p inspect.Port) string {
	text := p.Port
	if name := cmp.Or(p.Process, p.Service); name != "unknown" {
		text += " " + name
	}
	if p.LocalOnly {
		text += " (local)"
	}
	return text
}
