package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"ssh-mcp/internal/pattern"
	"ssh-mcp/openssh/job"
	"ssh-mcp/tools/internal/call"
)

// OutputTool is ssh_job_output.
var OutputTool = call.Define(call.Spec[jobOutputInput, call.Document]{
	About: call.About{
		Name: "ssh_job_output", Title: "Read a job's output", Effect: call.Reads,
		Description: "A job's output from a byte offset, and the next offset. With wait, returns as soon as it prints or ends.",
	},
	Handle: jobOutput,
})

type jobOutputInput struct {
	jobStatusInput
	Offset int64  `json:"offset"`
	Limit  int    `json:"limit"  min:"4" doc:"Bytes"`
	Grep   string `json:"grep" role:"text" doc:"Only matching lines, numbered; grep -Ei"`
	Tail   int    `json:"tail" min:"1" max:"100000" doc:"Only the last so many lines"`
}

func (in *jobOutputInput) CheckArguments() error {
	if in.Offset > 0 && (in.Grep != "" || in.Tail > 0) {
		return errors.New("grep and tail look at all of the output, so they take no offset")
	}
	_, err := pattern.Parse(in.Grep, true)
	return cmp.Or(in.oneJob.CheckArguments(), err)
}

func jobOutput(ctx context.Context, c *call.Call, in *jobOutputInput) (call.Document, error) {
	const headerRoom = 300
	room := max(c.Room()-headerRoom, 64)
	length := min(room, 8<<20)
	if in.Limit > 0 {
		length = min(length, in.Limit)
	}
	query := job.Query{From: in.Offset, Length: length, Pattern: in.Grep, Lines: in.Tail}
	filtered := in.Grep != "" || in.Tail > 0
	if filtered {
		query.From = job.Tail
	}
	sight, err := in.look(ctx, c, query)
	if err != nil {
		return "", err
	}
	state := describeJobState(sight.State, sight.ExitCode, sight.Signal)
	if sight.State == job.Missing {
		return call.Document("Job " + in.ID + ": " + state), nil
	}
	noteLoss(c, sight.Job)
	if filtered {
		return call.Document(fmt.Sprintf("Job %s output: %d bytes total.\nNext offset: %[2]d\nState: %s\n\n%s",
			in.ID, sight.Size, state, chosenLines(c, in, sight, room))), nil
	}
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

// chosenLines returns the lines that grep or tail chose: the last of them, if not all have room.
func chosenLines(c *call.Call, in *jobOutputInput, sight job.Sight, room int) string {
	text := c.ValidText(sight.Data)
	if sight.Cut || len(text) > room {
		text = strings.ToValidUTF8(text[max(0, len(text)-room):], "")
		if _, whole, found := strings.Cut(text, "\n"); found && whole != "" {
			text = whole
		}
		c.Note("Only the last of the lines fit.")
	}
	if text == "" && in.Grep != "" {
		return "(no line matches)"
	}
	return text
}
