package job

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"ssh-mcp/openssh/run"
)

// State is where a job stands.
type State string

// The states.
const (
	Running  State = "running"
	Finished State = "finished"
	// Lost is a job with neither a supervisor nor an exit code.
	Lost    State = "lost"
	Missing State = "missing"
	// Unknown is a job that could not be looked at.
	Unknown State = "unknown"
)

// Job is what a job's folder says. What it does not say is nil or empty.
type Job struct {
	ID    string
	State State
	// Started is in seconds since the epoch, on the host's clock.
	PID, ExitCode, Started *int64
	// Signal is the one with which [Kill] stopped it.
	Signal string
	// Survivors says that [Kill] ended its shell but not all of its processes.
	Survivors bool
	// Unrecorded says that a lost job ended by itself, and its exit code could not be written.
	Unrecorded bool
	// Command is the start of the command.
	Command string
}

// describedFields is how many fields common.sh prints of a job.
const describedFields = 7

var errGarbled = errors.New("the host's answer about its jobs was garbled")

func parseJob(fields [][]byte) Job {
	number := func(field []byte) *int64 {
		if n, err := strconv.ParseInt(string(bytes.TrimSpace(field)), 10, 64); err == nil {
			return &n
		}
		return nil
	}
	job := Job{
		ID: string(fields[0]), State: State(fields[1]), PID: number(fields[2]), ExitCode: number(fields[3]), Started: number(fields[4]),
		Command: strings.ToValidUTF8(strings.TrimSpace(string(fields[6])), ""),
	}
	switch {
	case job.State == Lost && Fate(fields[5]) == Survived:
		job.Survivors = true
	case job.State == Lost:
		job.Signal, job.Unrecorded = string(fields[5]), string(fields[3]) == "unrecorded"
	case job.State == Running:
		// It may have ended between two reads.
		job.ExitCode = nil
	case job.State == Missing, job.State == Finished && job.ExitCode != nil:
	default:
		job.State = Unknown
	}
	return job
}

// Query says which output to read, and how long to wait for news.
type Query struct {
	// From is the first byte, or [Tail] for the last Length bytes.
	From   int64
	Length int
	// Wait ends early when the job does, or, unless From is Tail, when there is output past From.
	Wait time.Duration
}

// Tail is the From of a query for the end of the output.
const Tail = -1

// Sight is a job with some of its output.
type Sight struct {
	Job
	// Size is that of all the output. It is measured after the state, so for a job that has ended it is final.
	Size int64
	Data []byte
}

// Look returns a job's state and output. An unknown id is no error, but the state Missing.
func Look(ctx context.Context, host *run.Host, id string, query Query) (Sight, error) {
	look := script{source: lookScript, waits: query.Wait, args: []string{
		strconv.FormatInt(query.Wait.Milliseconds(), 10), strconv.FormatInt(query.From, 10), strconv.Itoa(query.Length),
	}}
	answer, err := look.ask(ctx, host, id, func(answer []byte) bool { return bytes.HasPrefix(answer, []byte(id+"\x00"+denied+"\x00")) })
	if err != nil {
		return Sight{}, err
	}
	fields := bytes.SplitN(answer, []byte{0}, describedFields+3)
	if len(fields) < describedFields+3 {
		return Sight{}, errGarbled
	}
	size, sizeErr := strconv.ParseInt(string(fields[describedFields]), 10, 64)
	start, startErr := strconv.ParseInt(string(fields[describedFields+1]), 10, 64)
	if sizeErr != nil || startErr != nil {
		return Sight{}, errGarbled
	}
	from, blocks := query.From, fields[describedFields+2]
	if from == Tail {
		from = max(0, size-int64(query.Length))
	}
	within := func(position int64) int64 { return min(max(0, position-start), int64(len(blocks))) }
	to := max(from, min(size, from+int64(query.Length)))
	return Sight{Job: parseJob(fields), Size: size, Data: blocks[within(from):within(to)]}, nil
}

// List returns the user's jobs, newest first. If root's cannot be looked at, they are Unknown and
// unseen says why.
func List(ctx context.Context, host *run.Host) (jobs []Job, unseen, err error) {
	if jobs, err = list(ctx, host, "", false); err != nil {
		return nil, nil, err
	}
	isRoots := func(job Job) bool { return job.State == Unknown && strings.HasPrefix(job.ID, rootPrefix) }
	if slices.ContainsFunc(jobs, isRoots) {
		var roots []Job
		if roots, unseen = list(ctx, host, rootPrefix, true); unseen == nil {
			jobs = append(slices.DeleteFunc(jobs, func(job Job) bool { return strings.HasPrefix(job.ID, rootPrefix) }), roots...)
		}
	}
	// An id starts with its time of birth.
	slices.SortFunc(jobs, func(a, b Job) int {
		return cmp.Compare(strings.TrimPrefix(b.ID, rootPrefix), strings.TrimPrefix(a.ID, rootPrefix))
	})
	return jobs, unseen, nil
}

func list(ctx context.Context, host *run.Host, prefix string, sudo bool) ([]Job, error) {
	answer, err := script{source: listScript, args: []string{prefix}}.run(ctx, host, sudo)
	if err != nil {
		return nil, err
	}
	fields := bytes.Split(answer, []byte{0})
	if len(fields)%describedFields != 1 {
		return nil, errGarbled
	}
	var jobs []Job
	for described := range slices.Chunk(fields[:len(fields)-1], describedFields) {
		if job := parseJob(described); CheckID(job.ID) == nil {
			jobs = append(jobs, job)
		}
	}
	return jobs, nil
}
