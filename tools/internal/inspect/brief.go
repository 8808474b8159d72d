package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ssh-mcp/openssh/inspect"
	"ssh-mcp/tools/internal/call"
	"ssh-mcp/tools/internal/fanout"
)

// This file has each report as it stands among those of many hosts: a line, and below it what needs attention.

func brief(c *call.Call, figures []string, findings inspect.Findings, gaps inspect.Gaps) fanout.Brief {
	var t healthText
	t.lead(findings, nil)
	// What could not be checked is most often the same on all hosts, and a note is shown once for all that have it.
	var unchecked healthText
	unchecked.lead(inspect.Findings{}, gaps)
	c.Note(strings.ReplaceAll(strings.TrimSpace(unchecked.String()), "\nNOT CHECKED:", ";"))
	line := cmp.Or(strings.Join(figures, ", "), "no figures")
	return fanout.Brief{Text: line + "\n" + fanout.Indent(t.String()), Attention: t.Len() > 0}
}

// vitals words the figures that were measured. Of the disks it names the fullest.
func vitals(load *string, memory *inspect.Memory, disks []inspect.Filesystem) (figures []string) {
	if load != nil {
		figures = append(figures, "load "+*load)
	}
	if memory != nil {
		figures = append(figures, fmt.Sprintf("memory %d%%", memory.Pct))
	}
	if len(disks) > 0 {
		fullest := slices.MaxFunc(disks, func(a, b inspect.Filesystem) int { return cmp.Compare(a.Pct, b.Pct) })
		figures = append(figures, fmt.Sprintf("disk %s %d%% (%s free)", fullest.Mount, fullest.Pct, fullest.Avail))
	}
	return figures
}

// Brief implements [fanout.Briefed].
func (r *snapshotResult) Brief(c *call.Call, _ error) fanout.Brief {
	return brief(c, r.figures(), r.Attention, r.Gaps)
}

func (r *snapshotResult) figures() []string {
	figures := vitals(r.Load, r.Memory, r.Disks)
	if r.Uptime != "" {
		figures = append(figures, "up "+r.Uptime)
	}
	if r.RecentErrors != nil && *r.RecentErrors > 0 {
		figures = append(figures, fmt.Sprintf("%d recent errors", *r.RecentErrors))
	}
	return figures
}

// Brief implements [fanout.Briefed].
func (r *baselineResult) Brief(c *call.Call, _ error) fanout.Brief {
	return brief(c, r.figures(), r.RedFlags.Findings, r.Gaps)
}

func (r *baselineResult) figures() []string {
	figures := vitals(r.Load, r.Memory, r.Disk)
	if r.Updates != nil {
		figures = append(figures, fmt.Sprintf("%d updates", r.Updates.Upgradable))
	}
	return append(figures, r.RedFlags.OK...)
}

// Brief implements [fanout.Briefed].
func (r *diskResult) Brief(c *call.Call, _ error) fanout.Brief {
	figures := vitals(nil, nil, r.Filesystems)
	for _, folder := range r.Largest {
		if folder.Total == nil {
			continue
		}
		figure := folder.Path + " holds " + *folder.Total
		if folder.Partial {
			figure = folder.Path + " holds at least " + *folder.Total
		}
		if len(folder.Entries) > 0 {
			figure += fmt.Sprintf(" (%s in %s)", folder.Entries[0].Size, folder.Entries[0].Path)
		}
		figures = append(figures, figure)
	}
	return brief(c, figures, r.Attention, r.Gaps)
}

// Brief implements [fanout.Briefed].
func (r *serviceResult) Brief(c *call.Call, _ error) fanout.Brief {
	shown := brief(c, []string{r.state()}, r.Attention, r.Gaps)
	shown.Attention = shown.Attention || r.ActiveState == nil || *r.ActiveState != "active"
	return shown
}

// Brief implements [fanout.Briefed].
func (r *tlsResult) Brief(c *call.Call, _ error) fanout.Brief {
	figures := []string{strings.ToUpper(r.Verdict)}
	if r.NotAfter != nil {
		figures = append(figures, fmt.Sprintf("valid until %s (%d days)", *r.NotAfter, *r.DaysUntilExpiry))
	}
	return brief(c, figures, r.Attention, r.Gaps)
}
