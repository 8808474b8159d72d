package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ssh-mcp/openssh/run"
	"ssh-mcp/tools/audit"
)

// leastShown is the least of each stream for which an entry is worth its place.
const leastShown = 400

type fleetResult struct {
	Results      []fleetEntry `json:"results"`
	Total        int          `json:"total"`
	Succeeded    int          `json:"succeeded"`
	Failed       int          `json:"failed"`
	Skipped      int          `json:"skipped"       doc:"Hosts never started"`
	OmittedHosts int          `json:"omitted_hosts" doc:"Hosts whose entry did not fit"`
	record
	// audited has every host, also those that Results has no room for.
	audited []audit.Command
	// fittedText shows less than Results do, if the text has less room than the structure.
	fittedText string
}

type fleetEntry struct {
	Hosts    []string    `json:"hosts"`
	Count    int         `json:"count"            doc:"More than hosts lists if the names did not fit"`
	Outcome  run.Outcome `json:"outcome"          enum:"exited,timed_out,cancelled,blocked,not_run,unknown"`
	ExitCode *int        `json:"exit_code"`
	Signal   string      `json:"signal,omitempty"`
	Stdout   string      `json:"stdout"`
	Stderr   string      `json:"stderr"`
	Error    string      `json:"error,omitempty"`
}

func (v fleetVerdict) entry() fleetEntry {
	entry := fleetEntry{Outcome: v.outcome, Signal: v.signal, Error: v.failure}
	if v.outcome == run.Exited {
		entry.ExitCode = &v.exitCode
	}
	return entry
}

// ordered puts the result of most hosts last, if there is one, and before it failures and then the rarer results first.
func (t *fleetTally) ordered() []*fleetGroup {
	rank := func(g *fleetGroup) int {
		switch {
		case 2*len(g.members) > len(t.call.fleet):
			return 2
		case g.succeeded():
			return 1
		}
		return 0
	}
	for _, group := range t.groups {
		slices.Sort(group.members)
	}
	return slices.SortedFunc(maps.Values(t.groups), func(a, b *fleetGroup) int {
		return cmp.Or(rank(a)-rank(b), len(a.members)-len(b.members), a.members[0]-b.members[0])
	})
}

// audited gives each host's ending, in the order of the call.
func (t *fleetTally) audited() []audit.Command {
	commands := make([]audit.Command, len(t.call.fleet))
	for _, group := range t.groups {
		entry := group.entry()
		for _, index := range group.members {
			commands[index] = audit.Command{Host: t.call.fleet[index].name, Outcome: string(entry.Outcome), ExitCode: entry.ExitCode}
		}
	}
	return commands
}

// fleetFit is how much of the groups a result shows.
type fleetFit struct{ groups, names, bytes int }

func (t *fleetTally) result() (*fleetResult, error) {
	c, groups := t.call, t.ordered()
	result := &fleetResult{Total: len(c.fleet), Succeeded: t.succeeded, Failed: t.failed, Skipped: t.skipped, audited: t.audited()}
	var failure error
	if t.skipped > 0 {
		failure = fmt.Errorf("%d of %d hosts failed, and %d were not started", t.failed, result.Total, t.skipped)
	} else if t.failed > 0 {
		failure = fmt.Errorf("%d of %d hosts failed", t.failed, result.Total)
	}
	whole := t.fit(result, groups, func() bool { return len(mustJSON(result)) <= c.room()-noteRoom })
	if room := c.textRoom(failure); room.share(result.text()) > 1 {
		shorter := *result
		t.fit(&shorter, groups, func() bool { return room.share(shorter.text()) <= 1 })
		result.fittedText, whole = shorter.text(), false
	}
	if !whole || t.notes > maxHostNotes {
		result.OutputID = t.report.Keep()
		c.note(fmt.Sprintf(`Not everything fits here. ssh_output id %q has each host's output, result and notes as "host: line"; grep "^host: " picks one.`, result.OutputID))
	}
	return result, failure
}

// fit shows less and less of the groups in result until fits is true, and reports whether it shows everything.
func (t *fleetTally) fit(result *fleetResult, groups []*fleetGroup, fits func() bool) (whole bool) {
	c := t.call
	fit := fleetFit{groups: len(groups), names: len(c.fleet), bytes: c.server.settings.MaxOutput}
	whole = t.show(result, groups, fit)
	// Long outputs give way first, then long lists of names, and only then whole entries.
	for !fits() {
		switch {
		case fit.bytes > leastShown:
			fit.bytes = max(leastShown, min(fit.bytes*3/4, 8*c.room()/len(groups)))
		case fit.names > 10:
			fit.names = max(10, fit.names/2)
		case fit.groups > 1:
			fit.groups = fit.groups * 9 / 10
		default:
			// What is left is render's to cut.
			return false
		}
		t.show(result, groups, fit)
		whole = false
	}
	return whole
}

// show fills result with as much as fit allows, and reports whether each output in it is whole.
func (t *fleetTally) show(result *fleetResult, groups []*fleetGroup, fit fleetFit) (whole bool) {
	shown := groups[:fit.groups]
	if last := groups[len(groups)-1]; fit.groups > 1 && len(last.members) > 1 {
		// Outliers mean little without what they differ from.
		shown = append(slices.Clone(shown[:fit.groups-1]), last)
	}
	whole = true
	clip := func(e excerpt) string {
		whole = whole && e.size <= int64(min(fit.bytes, len(e.head)))
		return t.call.validText([]byte(clipText(e.head, e.tail, e.size, fit.bytes, "see output_id")))
	}
	result.Results, result.OmittedHosts = nil, result.Total
	for _, group := range shown {
		entry := group.entry()
		entry.Count, entry.Stdout, entry.Stderr = len(group.members), clip(group.stdout), clip(group.stderr)
		for _, index := range group.members[:min(fit.names, entry.Count)] {
			entry.Hosts = append(entry.Hosts, t.call.fleet[index].name)
		}
		result.Results, result.OmittedHosts = append(result.Results, entry), result.OmittedHosts-entry.Count
	}
	return whole
}

func (r *fleetResult) text() string {
	if r.fittedText != "" {
		return r.fittedText
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d of %d hosts succeeded.\n", r.Succeeded, r.Total)
	for _, entry := range r.Results {
		names := strings.Join(entry.Hosts, ", ")
		if more := entry.Count - len(entry.Hosts); more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		text.WriteString("\n== " + names + " ==\n" + endLine(entry.Stdout))
		if entry.Stderr != "" {
			text.WriteString("[stderr]\n" + endLine(entry.Stderr))
		}
		text.WriteString(entry.ending())
	}
	if r.OmittedHosts > 0 {
		fmt.Fprintf(&text, "\n%d more hosts are not shown.\n", r.OmittedHosts)
	}
	return text.String()
}

// ending is the lines that follow an entry's output.
func (e fleetEntry) ending() string {
	ending := commandResult{Outcome: e.Outcome, ExitCode: e.ExitCode, Signal: e.Signal}.text()
	if e.Error != "" {
		ending = "[error: " + e.Error + "]\n" + ending
	}
	return ending
}
