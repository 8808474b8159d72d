// Package jobs is the family of tools that look at and stop detached commands.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"ssh-mcp/openssh/job"
	"ssh-mcp/tools/internal/args"
	"ssh-mcp/tools/internal/call"
)

// StatusTool is ssh_job_status.
var StatusTool = call.Define(call.Spec[jobStatusInput, *jobsResult]{
	About: call.About{
		Name: "ssh_job_status", Title: "Check a job", Effect: call.Reads,
		Description: "State, exit code and last lines of a job from ssh_exec's detach. With wait, returns as soon as it ends.",
	},
	Handle: jobStatus,
})

// OutputTool is ssh_job_output.
var OutputTool = call.Define(call.Spec[jobOutputInput, call.Document]{
	About: call.About{
		Name: "ssh_job_output", Title: "Read a job's output", Effect: call.Reads,
		Description: "A job's output from a byte offset, and the next offset. With wait, returns as soon as it prints or ends.",
	},
	Handle: jobOutput,
})

// ListTool is ssh_job_list.
var ListTool = call.Define(call.Spec[jobListInput, *jobsResult]{
	About:  call.About{Name: "ssh_job_list", Title: "List jobs", Effect: call.Reads, Description: "A host's jobs, running and newest first."},
	Handle: listJobs,
})

// KillTool is ssh_job_kill.
var KillTool = call.Define(call.Spec[jobKillInput, *jobKillResult]{
	About: call.About{
		Name: "ssh_job_kill", Title: "Stop a job", Effect: call.Destroys, Idempotent: true, Urgent: true,
		Description: "Stop a job and its children: TERM, then KILL after 3 s. Confirms that they are gone.",
	},
	Handle: killJob,
})

const (
	// maxJobWait is below the minute after which common clients give a call up.
	maxJobWait = 50 * time.Second

	tailBytes, tailLines, tailWidth = 4096, 5, 200
)

type jobListInput struct {
	args.Target
	Timeout args.Millis `json:"timeout" min:"1" hidden:"true"`
}

func (in jobListInput) CallLimits() args.Limits { return args.Limits{Timeout: in.Timeout} }

// oneJob are the arguments that name a job.
type oneJob struct {
	jobListInput
	ID string `json:"id" required:"true" also:"job_id" role:"text"`
}

func (in *oneJob) CheckArguments() error {
	in.ID = strings.TrimSpace(in.ID)
	return job.CheckID(in.ID)
}

type jobStatusInput struct {
	oneJob
	Wait args.Millis `json:"wait" doc:"ms, up to 50000"`
}

// look reads a job with the call's wait.
func (in *jobStatusInput) look(ctx context.Context, c *call.Call, from int64, length int) (job.Sight, error) {
	host, err := c.Connect(ctx)
	if err != nil {
		return job.Sight{}, err
	}
	wait := in.Wait.Or(0)
	sight, err := job.Look(ctx, host, in.ID, job.Query{From: from, Length: length, Wait: min(wait, maxJobWait)})
	if wait > maxJobWait && sight.State == job.Running {
		c.Note("One call waits at most 50000 ms. Call again.")
	}
	return sight, err
}

type jobsResult struct {
	Jobs   []jobEntry  `json:"jobs"`
	Legend call.Legend `json:"legend"`
	call.Record
}

type jobEntry struct {
	ID          string    `json:"id"`
	State       job.State `json:"state"                  enum:"running,finished,lost,missing,unknown"`
	ExitCode    *int64    `json:"exit_code"`
	Signal      string    `json:"signal,omitempty"       doc:"With which ssh_job_kill stopped it"`
	PID         *int64    `json:"pid"`
	StartedAt   *int64    `json:"started_at"             doc:"Seconds since the epoch"`
	Command     string    `json:"command,omitempty"`
	OutputBytes *int64    `json:"output_bytes,omitempty"`
	OutputTail  []string  `json:"output_tail,omitzero"`
}

var jobStates = map[job.State]string{
	job.Running:  "its process is alive",
	job.Finished: "it ended by itself, with exit_code",
	job.Lost:     "its shell is gone and left no exit code, as after a kill, a restart of the host or a full disk",
	job.Missing:  "the id is unknown on this host for this user; ended jobs are kept for 7 days",
	job.Unknown:  "it could not be looked at",
}

// noteLoss adds what is known of a lost job beyond its state.
func noteLoss(c *call.Call, j job.Job) {
	if j.Unrecorded {
		c.Note("Job " + j.ID + " ended by itself, but its exit code could not be written. Its disk was probably full, " +
			"so output may be missing too.")
	}
	if j.Survivors {
		c.Note("Some processes of job " + j.ID + " survived ssh_job_kill, and may still be running.")
	}
}

func (r *jobsResult) add(c *call.Call, j job.Job) *jobEntry {
	noteLoss(c, j)
	call.Explain(&r.Legend, "jobs[].state", j.State, jobStates)
	r.Jobs = append(r.Jobs, jobEntry{ID: j.ID, State: j.State, ExitCode: j.ExitCode, Signal: j.Signal, PID: j.PID, StartedAt: j.Started, Command: call.Headline(j.Command)})
	return &r.Jobs[len(r.Jobs)-1]
}

func jobStatus(ctx context.Context, c *call.Call, in *jobStatusInput) (*jobsResult, error) {
	sight, err := in.look(ctx, c, job.Tail, tailBytes)
	if err != nil {
		return nil, err
	}
	result := &jobsResult{}
	if entry := result.add(c, sight.Job); sight.State != job.Missing {
		entry.OutputBytes, entry.OutputTail = &sight.Size, lastLines(c, sight.Data)
		result.Legend["jobs[].output_tail"] = "the last lines, shortened; ssh_job_output reads all"
	}
	return result, nil
}

// lastLines takes each redraw of a progress bar for a line, so that the last is the latest.
func lastLines(c *call.Call, data []byte) []string {
	for len(data) > tailBytes-utf8.UTFMax && !utf8.RuneStart(data[0]) {
		data = data[1:]
	}
	lines := strings.FieldsFunc(c.ValidText(wholeCharacters(data)), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	tail := []string{}
	for _, line := range lines[max(0, len(lines)-tailLines):] {
		if utf8.RuneCountInString(line) > tailWidth {
			line = fmt.Sprintf("%.*s…", tailWidth-1, line)
		}
		tail = append(tail, line)
	}
	return tail
}

// wholeCharacters leaves off a last character of which only the start is there.
func wholeCharacters(data []byte) []byte {
	for start := len(data) - 1; start >= max(0, len(data)-utf8.UTFMax); start-- {
		if utf8.RuneStart(data[start]) && !utf8.FullRune(data[start:]) {
			return data[:start]
		}
	}
	return data
}

func listJobs(ctx context.Context, c *call.Call, _ *jobListInput) (*jobsResult, error) {
	host, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}
	jobs, unseen, err := job.List(ctx, host)
	if err != nil {
		return nil, err
	}
	if unseen != nil {
		c.Note("Root's jobs could not be looked at: " + unseen.Error())
	}
	result := &jobsResult{}
	// What is cut from a long list must be the least wanted.
	for _, running := range []bool{true, false} {
		for _, j := range jobs {
			if (j.State == job.Running) == running {
				result.add(c, j)
			}
		}
	}
	return result, nil
}

func (r *jobsResult) AsText() string {
	if len(r.Jobs) == 0 {
		return "No jobs."
	}
	var text strings.Builder
	for _, entry := range r.Jobs {
		text.WriteString("Job " + entry.ID + ": " + describeJobState(entry.State, entry.ExitCode, entry.Signal))
		if entry.PID != nil && entry.State == job.Running {
			fmt.Fprintf(&text, ", pid %d", *entry.PID)
		}
		if entry.StartedAt != nil {
			text.WriteString(", started " + time.Unix(*entry.StartedAt, 0).UTC().Format(time.RFC3339))
		}
		if text.WriteString("\n"); entry.Command != "" {
			text.WriteString("  $ " + entry.Command + "\n")
		}
		if len(entry.OutputTail) > 0 {
			fmt.Fprintf(&text, "Last lines of %d bytes:\n%s\n", *entry.OutputBytes, strings.Join(entry.OutputTail, "\n"))
		}
	}
	return text.String()
}

func describeJobState(state job.State, exitCode *int64, signal string) string {
	switch {
	case state == job.Running:
		return "running"
	case state == job.Finished:
		return fmt.Sprintf("finished with exit code %d", *exitCode)
	case signal != "":
		return "lost (ssh_job_kill stopped it with SIG" + signal + ")"
	}
	return string(state) + " (" + jobStates[state] + ")"
}

type jobOutputInput struct {
	jobStatusInput
	Offset int64 `json:"offset"`
	Limit  int   `json:"limit"  min:"4" doc:"Bytes"`
}

func jobOutput(ctx context.Context, c *call.Call, in *jobOutputInput) (call.Document, error) {
	const headerRoom = 300
	room := max(c.Room()-headerRoom, 64)
	length := min(room, 8<<20)
	if in.Limit > 0 {
		length = min(length, in.Limit)
	}
	sight, err := in.look(ctx, c, in.Offset, length)
	if err != nil {
		return "", err
	}
	state := describeJobState(sight.State, sight.ExitCode, sight.Signal)
	if sight.State == job.Missing {
		return call.Document("Job " + in.ID + ": " + state), nil
	}
	noteLoss(c, sight.Job)
	data := sight.Data
	if sight.State == job.Running || in.Offset+int64(len(data)) < sight.Size {
		data = wholeCharacters(data)
	}
	// Each byte that is replaced can become three.
	if len(c.ValidText(data)) > room {
		data = wholeCharacters(data[:room/3])
	}
	if in.Offset > sight.Size {
		c.Note("The offset is past the end of the output.")
	}
	return call.Document(fmt.Sprintf("Job %s output: %d bytes total, read %d from offset %d.\nNext offset: %d\nState: %s\n\n%s",
		in.ID, sight.Size, len(data), in.Offset, in.Offset+int64(len(data)), state, c.ValidText(data))), nil
}

type jobKillInput struct {
	oneJob
	Signal string `json:"signal" enum:"TERM,KILL" default:"TERM" role:"text"`
}

type jobKillResult struct {
	ID      string      `json:"id"`
	Outcome job.Fate    `json:"outcome" enum:"signalled,survived,gone,nopid,missing,no-answer"`
	Signal  string      `json:"signal"  doc:"The last that was needed"`
	Reason  *string     `json:"reason"`
	Legend  call.Legend `json:"legend"`
	call.Record
}

var jobFates = map[job.Fate]string{
	job.Signalled:   "it was stopped, and none of its processes is left",
	job.Survived:    "some of its processes could not be stopped",
	job.Gone:        "it had already ended, so nothing was signalled",
	job.NoPID:       "it never recorded a process, so nothing was signalled",
	job.NoSuchJob:   jobStates[job.Missing],
	job.Unconfirmed: "the stop could not be confirmed, so some of it may still be running",
}

func killJob(ctx context.Context, c *call.Call, in *jobKillInput) (*jobKillResult, error) {
	host, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}
	// A short timeout must not come between TERM and KILL.
	host.Timeout = max(host.Timeout, args.DefaultTimeout)
	fate, detail, err := job.Kill(ctx, host, in.ID, in.Signal)
	if err != nil {
		return nil, err
	}
	result := &jobKillResult{ID: in.ID, Outcome: fate, Signal: in.Signal, Reason: new(jobFates[fate])}
	call.Explain(&result.Legend, "outcome", fate, jobFates)
	switch fate {
	case job.Signalled:
		result.Signal, result.Reason = detail, nil
	case job.Survived:
		return result, errors.New("these processes are still running, and may be another user's: " + detail + ". ssh_exec with sudo can kill them")
	case job.Unconfirmed:
		return result, errors.New("the stop was not confirmed. Check with ssh_job_status")
	default:
	}
	return result, nil
}

func (r *jobKillResult) AsText() string {
	if r.Outcome == job.Signalled {
		return fmt.Sprintf("Job %s: signalled (it was stopped with SIG%s, and none of its processes is left)", r.ID, r.Signal)
	}
	return fmt.Sprintf("Job %s: %s (%s)", r.ID, r.Outcome, *r.Reason)
}
