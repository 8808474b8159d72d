package inspect

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"ssh-mcp/openssh/inspect"
	"ssh-mcp/tools/internal/args"
	"ssh-mcp/tools/internal/call"
	"ssh-mcp/tools/internal/fanout"
)

// SnapshotTool is ssh_snapshot.
var SnapshotTool = call.Define(call.Spec[snapshotInput, *snapshotResult]{
	About: call.About{
		Name: "ssh_snapshot", Title: "See how a host is doing", Effect: call.Reads, Quick: true, Folds: true,
		Description: "Start here when something is wrong: load, CPU, memory, disks, top processes, failed units, containers, ports and recent errors in one call.",
	},
	Handle: takeSnapshot, OnHosts: fanout.Each(takeSnapshot),
})

type snapshotInput struct {
	args.Access
	args.Many
}

type snapshotResult struct {
	inspect.Snapshot
	call.Record
}

func takeSnapshot(ctx context.Context, c *call.Call, in *snapshotInput) (*snapshotResult, error) {
	host, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}
	snapshot, err := inspect.TakeSnapshot(ctx, host, in.Timeout.Or(10*time.Second))
	if err != nil {
		return nil, err
	}
	adviseOnGaps(c, host, snapshot.Gaps)
	return &snapshotResult{Snapshot: snapshot}, nil
}

func (r *snapshotResult) AsText() string {
	var t healthText
	t.leadOrCalm(r.Attention, r.Gaps, r.Load != nil || r.Memory != nil || len(r.Disks) > 0)
	t.system(r.System, r.Load)
	if r.CPUPct != nil {
		t.line("CPU: %.0f%% busy", *r.CPUPct)
	}
	t.memory(r.Memory)
	t.disks(r.Disks, 8)
	r.processes(&t, 5)
	counted := func(title string, items []string, most int) {
		t.line("%s (%d): %s", title, len(items), cmp.Or(inspect.Some(items, most), "none"))
	}
	if r.Services != nil {
		counted("Running services", worded(*r.Services, func(s inspect.State) string { return s.Name }), 40)
	}
	if r.ContainersRunning != nil {
		counted("Running containers",
			worded(*r.ContainersRunning, func(s inspect.State) string { return s.Name + " (" + s.Status + ")" }), 20)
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

func (r *snapshotResult) processes(t *healthText, most int) {
	t.list("Busiest", worded(r.TopCPU, func(p inspect.Process) string {
		return fmt.Sprintf("%s %d%% (pid %d, %s)", p.Name, p.CPUPct, p.PID, p.User)
	}), most)
	t.list("Largest", worded(r.TopMemory, func(p inspect.Process) string {
		return fmt.Sprintf("%s %s (pid %d, %s)", p.Name, p.Memory, p.PID, p.User)
	}), most)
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
