package exec

import (
	"context"
	"errors"

	"ssh-mcp/openssh/job"
	"ssh-mcp/openssh/run"
	"ssh-mcp/tools/internal/args"
	"ssh-mcp/tools/internal/call"
)

// startJob is ssh_exec with detach.
func startJob(ctx context.Context, c *call.Call, host *run.Host, in *execInput, result *execResult) (*execResult, error) {
	switch {
	case len(result.Commands) > 1:
		return result, errors.New("nothing ran: detach takes one command. Join them with && or ;")
	case in.TTY:
		return result, errors.New("nothing ran: a job has no terminal. Leave out tty, or use ssh_terminal")
	}
	entry := &result.Commands[0]
	cmd := in.fill(host.Command(entry.Command))
	// A timeout is not the job's, and a short one must not cut its start.
	cmd.Timeout = max(cmd.Timeout, args.DefaultTimeout)
	id, err := job.Start(ctx, host, cmd)
	if len(entry.Command) > maxEcho {
		entry.Command = call.Headline(entry.Command)
	}
	if _, badDir := errors.AsType[*run.DirError](err); badDir {
		entry.ExitCode = new(1)
	}
	if id == "" {
		return result, err
	}
	result.JobID = &id
	if err != nil {
		entry.record(run.Result{Outcome: run.Unknown})
		return result, err
	}
	entry.record(run.Result{Outcome: outcomeStarted})
	if in.Timeout != 0 {
		c.Note("timeout does not apply to a job. ssh_job_kill stops it.")
	}
	return result, nil
}
