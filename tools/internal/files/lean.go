package files

import (
	"fmt"
	"strings"

	"ssh-mcp/openssh/files"
	"ssh-mcp/openssh/transfer"
	"ssh-mcp/tools/internal/call"
)

// This file tells lean mode what the parts of each result are.

// timeCells splits a time into its date, which many entries share, and its minute.
func timeCells(modified string) []call.Cell {
	date, clock, _ := strings.Cut(modified, "T")
	if clock != "" {
		clock = clock[:len("15:04")] + "Z"
	}
	return []call.Cell{{Text: date, Shared: true}, {Text: clock}}
}

// Lean implements [call.Lean].
func (r *lsResult) Lean(p *call.Page) {
	rows := make([]call.Row, len(r.Entries))
	for i, e := range r.Entries {
		row, size := call.Row{Path: e.Name}, fmt.Sprint(e.Size, "B")
		switch {
		case e.Type == files.Dir:
			row.After, size = "/", ""
		case e.Target != nil:
			row.After, size = " -> "+files.Shown(*e.Target), ""
		case e.Type != files.File:
			row.After = " (" + string(e.Type) + ")"
		}
		row.Cells = append([]call.Cell{{Text: e.Mode, Shared: true}, {Text: e.Owner + ":" + e.Group, Shared: true}, {Text: size}},
			timeCells(e.modified())...)
		rows[i] = row
	}
	if len(rows) == 0 {
		p.Text(r.AsText())
		return
	}
	p.Rows(r.Path, rows)
	p.Text(r.withUnreadable(nil))
}

// Lean implements [call.Lean].
func (r *findResult) Lean(p *call.Page) {
	folder := call.SharedFolder(r.Paths)
	if folder == "" {
		p.Text(r.AsText())
		return
	}
	rows := make([]call.Row, len(r.Paths))
	for i, found := range r.Paths {
		if rows[i].Path = strings.TrimPrefix(found, folder); r.Entries != nil {
			rows[i].Cells = append([]call.Cell{{Text: fmt.Sprint(r.Entries[i].Size, "B")}}, timeCells(r.Entries[i].Modified)...)
		}
	}
	p.Rows(folder, rows)
	p.Text(r.withUnreadable(nil))
}

// Lean implements [call.Lean]. The lines stay exact.
func (r *grepResult) Lean(p *call.Page) {
	var names []string
	for _, file := range r.Files {
		names = append(names, file.Name)
	}
	folder := call.SharedFolder(names)
	var text strings.Builder
	if fmt.Fprintf(&text, "Matches: %d", r.Matches); folder != "" {
		text.WriteString(", in " + folder)
	}
	for _, file := range r.Files {
		text.WriteString("\n" + strings.TrimPrefix(file.Name, folder))
		for _, line := range file.Lines {
			text.WriteString("\n" + line)
		}
	}
	p.Text(text.String())
	p.Text((&walked{Unreadable: r.Unreadable}).withUnreadable(nil))
}

// Lean implements [call.Lean].
func (r *statResult) Lean(p *call.Page) { p.Text(r.summary() + ", modified " + r.modified()) }

// Lean implements [call.Lean].
func (r *changeResult) Lean(p *call.Page) {
	p.Printed(r.outputs())
	if r.Outcome != files.RolledBack && r.Outcome != files.NotRun {
		p.Text(r.Diff)
	}
	if p.Status("outcome: " + string(r.Outcome)); r.Login != "" && r.Login != "off" {
		p.ID("confirm_login: " + r.Login)
	}
}

// Lean implements [call.Lean].
func (r *undoResult) Lean(p *call.Page) {
	if r.Outcome == "" {
		p.Text(r.AsText())
	} else {
		r.changeResult.Lean(p)
	}
}

// Lean implements [call.Lean]. Exit codes are left out of a success, where both are 0.
func (r *copyResult) Lean(p *call.Page) {
	if r.To != nil && r.Verified == transfer.Verified {
		p.Text(fmt.Sprintf("Piped %s, verified", counted(r.Bytes, "byte")))
	} else {
		p.Text(strings.Join(r.lines, "\n"))
	}
	add := func(name string, ended *endedCommand) {
		switch {
		case ended == nil:
		case r.failed:
			p.Printed(ended.asText(name))
		case ended.Stdout+ended.Stderr != "":
			p.Printed("[" + name + "]\n" + call.EndLine(ended.Stdout) + ended.Stderr)
		}
	}
	add("from_command", r.From)
	add("to_command", r.To)
}
