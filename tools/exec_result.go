package tools

import (
	"fmt"
	"slices"
	"strings"

	"ssh-mcp/openssh/run"
	"ssh-mcp/openssh/spool"
)

// The outcomes that only the tool knows of.
const (
	outcomeBlocked run.Outcome = "blocked"
	outcomeStarted run.Outcome = "started"
)

const (
	// maxEcho bounds how much of a command its result repeats.
	maxEcho = 1000
	// leastOfAStream is about as long as the line that marks a clip.
	leastOfAStream = 100
)

type execResult struct {
	Commands []commandResult `json:"commands"`
	JobID    *string         `json:"job_id"`
	Legend   legend          `json:"legend"`
	record
	// fittedText shows less of the output than Commands do, if the text has less room than the structure.
	fittedText string
}

type commandResult struct {
	Command       string      `json:"command"`
	Outcome       run.Outcome `json:"outcome"                 enum:"exited,timed_out,cancelled,blocked,not_run,unknown,started"`
	ExitCode      *int        `json:"exit_code"`
	Signal        string      `json:"signal,omitempty"`
	Stdout        *string     `json:"stdout,omitempty"`
	Stderr        *string     `json:"stderr,omitempty"`
	ClippedBytes  *int64      `json:"clipped_bytes,omitempty"`
	OutputID      string      `json:"output_id,omitempty"`
	Truncated     bool        `json:"truncated"               doc:"Some output is not even in ssh_output"`
	TimedOut      bool        `json:"timed_out"`
	NotRun        bool        `json:"not_run"`
	Blocked       bool        `json:"blocked"`
	BlockedReason *string     `json:"blocked_reason"`
	Warning       *string     `json:"warning"`
}

// newExecResult returns the result of commands of which none has run.
func newExecResult(texts []string) *execResult {
	result := &execResult{}
	for _, text := range texts {
		result.Commands = append(result.Commands, commandResult{Command: text, Outcome: run.NotRun, NotRun: true})
	}
	return result
}

func (r *commandResult) record(ran run.Result) {
	r.Outcome, r.Signal = ran.Outcome, ran.Signal
	r.NotRun, r.TimedOut = ran.Outcome == run.NotRun, ran.Outcome == run.TimedOut
	if ran.Outcome == run.Exited {
		r.ExitCode = &ran.ExitCode
	}
}

// fit fills in as much of each output as the result has room for. Short streams stay whole, and
// the long ones share the rest equally.
func (r *execResult) fit(c *call, outputs []*spool.Output, failure error) {
	var sizes []int64
	for i, output := range outputs {
		sizes = append(sizes, output.Stdout.Size(), output.Stderr.Size())
		if command := r.Commands[i].Command; len(command) > maxEcho {
			r.Commands[i].Command = string(spool.CutEnd([]byte(command), maxEcho)) + "…"
		}
	}
	reserved := 0
	if failure != nil {
		reserved = len(failure.Error())
	}
	for budget := c.room(); ; {
		each := fairShare(sizes, budget)
		for i, output := range outputs {
			r.show(c, &r.Commands[i], output, each)
		}
		// Escapes make the structure longer than the bytes that it shows, by a factor that only trying tells.
		size, room := len(mustJSON(r))+reserved, c.room()
		if size <= room || budget < 64 {
			r.fitText(c, outputs, sizes, c.textRoom(failure))
			return
		}
		budget = min(budget-64, budget*room/size)
	}
}

// fitText sets fittedText to what fits room. If too little of each output would be left, it
// leaves the cut to render.
func (r *execResult) fitText(c *call, outputs []*spool.Output, sizes []int64, room textLimit) {
	text, shorter := r.text(), &execResult{Commands: slices.Clone(r.Commands)}
	for budget := len(text); room.share(text) > 1; text = shorter.text() {
		budget = int(float64(budget)/room.share(text)) - 16
		each := fairShare(sizes, max(budget, 0))
		if each < leastOfAStream {
			return
		}
		for i, output := range outputs {
			shorter.show(c, &shorter.Commands[i], output, each)
		}
	}
	r.fittedText = text
}

// fairShare returns the most that any one of sizes may take so that all together fit budget.
func fairShare(sizes []int64, budget int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := budget / (len(sizes) - i); size > int64(share) {
			return share
		}
		budget -= int(size)
	}
	return int(slices.Max(append(sizes, 0))) + budget
}

func (r *execResult) show(c *call, entry *commandResult, output *spool.Output, budget int) {
	if entry.NotRun {
		return
	}
	entry.ClippedBytes = new(int64(0))
	clip := func(name string, stream *spool.Stream) *string {
		head, tail, omitted := stream.Clip(budget)
		if omitted == 0 {
			return new(c.validText(head))
		}
		entry.OutputID = output.Keep()
		*entry.ClippedBytes += omitted
		r.Legend = legend{"commands[].clipped_bytes": "bytes left out between the start and the end of the output; ssh_output reads them by output_id"}
		if loss := stream.Loss(); loss != "" {
			entry.Truncated = true
			c.note(fmt.Sprintf("Of %s in %s, %s.", name, entry.OutputID, loss))
		}
		seam := fmt.Sprintf("── clipped %d bytes: ssh_output id=%s stream=%s byte_offset=%d ──\n", omitted, entry.OutputID, name, len(head))
		return new(endLine(c.validText(head)) + seam + c.validText(tail))
	}
	entry.Stdout, entry.Stderr = clip("stdout", output.Stdout), clip("stderr", output.Stderr)
}

// endLine ends text that is not empty with a newline.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func (r *execResult) text() string {
	if r.fittedText != "" {
		return r.fittedText
	}
	var text strings.Builder
	for i, entry := range r.Commands {
		if len(r.Commands) > 1 {
			first, _, more := strings.Cut(entry.Command, "\n")
			if more {
				first += " …"
			}
			fmt.Fprintf(&text, "[%d/%d] %.200s\n", i+1, len(r.Commands), first)
		}
		text.WriteString(entry.text())
	}
	if r.JobID != nil {
		text.WriteString("[job_id: " + *r.JobID + "]\n")
	}
	return text.String()
}

func (r commandResult) text() string {
	text := ""
	if r.Stdout != nil {
		text = endLine(*r.Stdout)
	}
	if r.Stderr != nil && *r.Stderr != "" {
		text += "[stderr]\n" + endLine(*r.Stderr)
	}
	if r.Warning != nil {
		text += "[warning: " + *r.Warning + "]\n"
	}
	// A client that cuts a result keeps its end.
	if r.OutputID != "" {
		text += "[output_id: " + r.OutputID + "]\n"
	}
	if r.Signal != "" {
		text += "[signal: " + r.Signal + "]\n"
	}
	if r.Outcome == run.Exited {
		return text + fmt.Sprintf("[exit code: %d]\n", *r.ExitCode)
	}
	return text + "[outcome: " + string(r.Outcome) + "]\n"
}

// exitStatus is that of the last command that failed.
func (r *execResult) exitStatus() int {
	for _, entry := range slices.Backward(r.Commands) {
		if entry.ExitCode != nil && *entry.ExitCode != 0 {
			return *entry.ExitCode
		}
	}
	return 0
}
