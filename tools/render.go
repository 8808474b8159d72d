package tools

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unicode/utf8"

	"ssh-mcp/tools/schema"
)

// output is what a handler returns. Some clients show the model only the text and others only the
// structure, so each must be complete alone. Notes and the error are added to both by render.
type output interface{ text() string }

// document is an output that is text alone. Notes go in a block of their own, so that it stays exact.
type document string

func (d document) text() string { return string(d) }

// documentStructure is the structure of a document that needs one; see [isBareJSON].
type documentStructure struct {
	Text string `json:"text"`
	record
}

// isBareJSON is true of a JSON value that is no object, such as a pid file's text. Gemini CLI parses the text of a
// result that has no structure, takes the value for the structure, and fails the call if it is not an object.
func isBareJSON(text string) bool {
	return !strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// record is embedded in every output that has a structure. render fills it.
type record struct {
	Notes    []string `json:"notes"`
	Error    string   `json:"error,omitempty"`
	OutputID string   `json:"output_id,omitempty" doc:"Give to ssh_output for what did not fit"`
}

// structure is a pointer to a struct that embeds record.
type structure interface{ base() *record }

func (r *record) base() *record { return r }

// legend explains the values that occur in one result. A key is "field.path=value".
type legend map[string]string

// explain adds the meaning of one value of the field at path.
func explain[Value ~string](l *legend, path string, value Value, meanings map[Value]string) {
	if *l == nil {
		*l = legend{}
	}
	(*l)[path+"="+string(value)] = meanings[value]
}

// Result is a call's answer.
type Result struct {
	Text string
	// Notes are set only beside a document; any other text holds its own.
	Notes      string
	Structured json.RawMessage
	IsError    bool
	// ExitStatus is for the command line: a remote command's own, or 1 for a failure.
	ExitStatus int

	// question, if set, is what the client gets in place of all this.
	question question
}

const (
	invalidTextNote = "Bytes that are not UTF-8 were replaced with \uFFFD."
	// noteRoom is kept free by a tool that fits its own output, for the notes that render adds.
	noteRoom = 512
)

// room returns how many bytes a tool may fill so that its result, with the notes so far, is not cut.
func (c *call) room() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return max(c.server.settings.MaxOutput-noteRoom-len(mustJSON(c.notes)), 256)
}

// validText makes bytes from a host into text, and notes it if that changed them.
func (c *call) validText(data []byte) string {
	if !utf8.Valid(data) {
		c.note(invalidTextNote)
	}
	return strings.ToValidUTF8(string(data), "\uFFFD")
}

func (c *call) render(out output, failure error) Result {
	if asked, ok := failure.(question); ok { //nolint:errorlint // Only a question that the handler returned as it is counts.
		return Result{question: asked}
	}
	limit := c.textLimit(failure)
	result := Result{IsError: failure != nil}
	var parts []string
	if failure != nil {
		result.ExitStatus = 1
		parts = append(parts, "Error: "+failure.Error())
	}
	if out != nil {
		parts = append(parts, out.text())
		if status, ok := out.(interface{ exitStatus() int }); ok && failure == nil {
			result.ExitStatus = status.exitStatus()
		}
	}
	body := c.validText([]byte(strings.Join(parts, "\n")))
	c.boundNotes(limit)
	notes := noteText(c.notes)

	result.Text = body
	keep := sync.OnceValue(func() string { return c.server.spool.Keep(body) })
	if limit.share(body+notes) > 1 {
		result.Text = limit.without(notes).cut(body, keep())
	}
	if _, isDocument := out.(document); isDocument && failure == nil {
		result.Notes = strings.TrimPrefix(notes, "\n")
		if c.request != nil && isBareJSON(result.Text) {
			result.Structured = c.encode(&documentStructure{Text: result.Text}, nil, keep)
		}
		return result
	}
	result.Text = strings.TrimRight(result.Text, "\n") + notes
	if out, ok := out.(structure); ok {
		result.Structured = c.encode(out, failure, keep)
	}
	return result
}

// encode completes a structure and makes it fit. keep stores the result's text, and returns its id.
func (c *call) encode(out structure, failure error, keep func() string) json.RawMessage {
	base, limit := out.base(), c.server.settings.MaxOutput
	base.Notes = c.notes
	if failure != nil {
		base.Error = failure.Error()
	}
	schema.FillEmpty(out)
	if encoded := mustJSON(out); len(encoded) <= limit {
		return encoded
	}
	base.OutputID = keep()
	base.Notes = append([]string{"This result is cut short. ssh_output with output_id gives all of it as text."}, base.Notes...)
	shrink(reflect.ValueOf(out), limit)
	return mustJSON(out)
}

// noteText is the notes as they follow a result's text.
func noteText(notes []string) string {
	if len(notes) == 0 {
		return ""
	}
	return "\n[note: " + strings.Join(notes, "]\n[note: ") + "]"
}

// boundNotes moves the notes that would take more than a quarter of limit to the spool.
func (c *call) boundNotes(limit textLimit) {
	used := 0.0
	for i := range c.notes {
		used += limit.share(noteText(c.notes[i : i+1]))
		if used > 0.25 {
			id := c.server.spool.Keep(strings.Join(c.notes[i:], "\n") + "\n")
			c.notes = append(c.notes[:i:i], fmt.Sprintf("%d more notes: call ssh_output with id %q.", len(c.notes)-i, id))
			return
		}
	}
}
