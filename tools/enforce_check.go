package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"ssh-mcp/tools/policy"
	"ssh-mcp/tools/schema"
)

// Decision is what policy makes of a call of ssh_exec, as far as can be told without a host or a user.
type Decision struct {
	// Refusal is nil unless the call is refused.
	Refusal *policy.Refusal
	// Open says what the user or the host would still decide.
	Open []string
	// Remarks are about a call that may run.
	Remarks []string
	// Findings are about rules that do not apply as they are written.
	Findings []string
}

// Check judges the arguments of ssh_exec, which need not name a host. It connects nowhere, and audits nothing.
func (s *Server) Check(ctx context.Context, arguments json.RawMessage) (Decision, error) {
	in := &execInput{}
	if err := schema.Decode(arguments, in); err != nil {
		return Decision{}, err
	}
	if err := in.validate(); err != nil {
		return Decision{}, err
	}
	c := &call{server: s, tool: execTool, name: execTool.name, input: in}
	c.collectCommands()
	var err error
	switch {
	case !s.permits(execTool, true):
		err = refuse(policy.RuleReadOnly, "SSH_MCP_READ_ONLY is set, so no command runs")
	case cmp.Or(in.Host, in.Profile) != "":
		c.destination, err = c.resolve(ctx, in.target)
	}
	if err == nil {
		err = c.ruleCommands()
	}
	decision := Decision{Findings: s.ruleFindings(c.destination)}
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		decision.Refusal = &policy.Refusal{Rule: refusal.Rule, Reason: err.Error()}
		return decision, nil
	}
	for _, command := range c.admission.commands {
		decision.add(command.Ruling)
	}
	if s.profiles != nil && cmp.Or(in.Host, in.Profile) == "" {
		decision.Remarks = append(decision.Remarks, "no profile's own rules were applied; add profile=NAME for those")
	}
	return decision, err
}

func (d *Decision) add(ruling policy.Ruling) {
	if ruling.Ask != "" {
		d.Open = append(d.Open, "the user is asked, because "+ruling.Ask)
	}
	for _, stop := range ruling.Stops {
		d.Open = append(d.Open, fmt.Sprintf("%s does not name what it stops, so it runs only with a marker that lists what the host finds", stop.What))
	}
	if ruling.Confirmed {
		d.Remarks = append(d.Remarks, "its marker lifts the guard's refusal")
	}
	if ruling.Warning != "" {
		d.Remarks = append(d.Remarks, "warning: "+ruling.Warning)
	}
	for _, removal := range ruling.Removals {
		if removal.ThroughLink {
			d.Remarks = append(d.Remarks, fmt.Sprintf("the guard refuses it on a host where %s leads to a system or home folder", removal.Path))
		}
	}
}
