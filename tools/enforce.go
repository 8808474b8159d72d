package tools

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"ssh-mcp/openssh/run"
	"ssh-mcp/tools/audit"
	"ssh-mcp/tools/policy"
	"ssh-mcp/tools/profile"
	"ssh-mcp/tools/schema"
)

// PolicySettings are the operator's rules.
type PolicySettings struct {
	Lists    policy.Lists
	Guard    policy.GuardMode
	ReadOnly bool
	Hosts    policy.HostPatterns
	// LocalRoots and AuditLog are absolute.
	LocalRoots []string
	AuditLog   string
	// Sudo says whether typed tools take sudo. If nil, they do unless a command list applies.
	Sudo *bool
}

// enforcer is the state that the rules need.
type enforcer struct {
	// audit is nil if no log is kept.
	audit *audit.Log
	// pastLists are the tools that would carry what no command list sees, unless the operator named them.
	pastLists []*tool
	questions questions
}

func newEnforcer(settings Settings) (*enforcer, error) {
	e := &enforcer{}
	for _, t := range interactiveTools {
		if !settings.Tools.names("interactive", t) {
			e.pastLists = append(e.pastLists, t)
		}
	}
	if path := settings.Policy.AuditLog; path != "" {
		var err error
		if e.audit, err = audit.Open(path); err != nil {
			return nil, fmt.Errorf("SSH_MCP_AUDIT_LOG: %w", err)
		}
	}
	return e, nil
}

// admission is what policy has learnt of one call.
type admission struct {
	commands []ruledCommand
	// unmarked are the commands as the lists and the host see them.
	unmarked []policy.Command
	budget   policy.Budget
	// confirmed is set once a marker or the user has lifted a refusal.
	confirmed atomic.Bool
	// remote is set when the call reaches a host whose profile has path rules.
	remote atomic.Pointer[policy.Confinement]

	localOnce sync.Once
	local     *policy.LocalPaths
	localErr  error
}

// permits reports whether t is offered at all. named says that SSH_MCP_TOOLS asks for it.
func (s *Server) permits(t *tool, named bool) bool {
	rules := s.settings.Policy
	if rules.ReadOnly && t.effect != reads {
		return false
	}
	return named || !rules.Lists.Set() || !slices.Contains(s.enforcer.pastLists, t)
}

// enforce is the only caller of handlers. c.input is decoded and valid.
func (c *call) enforce(ctx context.Context) (out output, err error) {
	err = c.admit(ctx)
	trail, unwritten := c.auditStart(err)
	if unwritten != nil {
		return nil, unwritten
	}
	returned := false
	defer func() { trail.end(ctx, out, err, returned) }()
	if err == nil {
		c.unmarkCommands()
		out, err = c.tool.handle(ctx, c)
	}
	returned = true
	c.noteUnusedSecrets(err)
	return c.showRuling(out, err), err
}

// admit applies every rule that needs no connection.
func (c *call) admit(ctx context.Context) (err error) {
	c.collectCommands()
	if in, ok := c.input.(targeted); ok {
		if c.destination, err = c.resolve(ctx, in.sshTarget()); err != nil {
			return err
		}
	}
	if err := c.admitFleet(ctx); err != nil {
		return err
	}
	if err := c.admitSudo(nil); err != nil {
		return err
	}
	if err := c.admitLocalPaths(); err != nil {
		return err
	}
	if err := c.ruleCommands(); err != nil {
		return err
	}
	if err := c.guardTyping(); err != nil {
		return err
	}
	return c.askAboutCommands(ctx)
}

// admitDestination runs for each target that a call resolves, before any program sees it.
func (c *call) admitDestination(ctx context.Context, d *destination) error {
	if err := c.server.admitTarget(ctx, d); err != nil || d.profile == nil {
		return err
	}
	p := d.profile
	if _, harmless := c.input.(interface{ leavesHostAlone() }); p.ReadOnly && c.tool.effect != reads && !harmless {
		return refuse(policy.RuleReadOnly, "profile %q is readOnly, and %s can change its host. The tools that only read still work", p.Name, c.name)
	}
	if p.NoSudo && c.asksForSudo() {
		return refuse(policy.RuleSudo, "profile %q forbids sudo", p.Name)
	}
	if p.Lists.Set() && slices.Contains(c.server.enforcer.pastLists, c.tool) {
		return refuse(listRule(p.Lists), "profile %q has a command list, which cannot see what %s carries. Use ssh_exec, or have the user name the tool in SSH_MCP_TOOLS", p.Name, c.name)
	}
	if err := c.admitSudo(d); err != nil {
		return err
	}
	if err := c.checkCommands(c.admission.budget.Check, p.Lists); err != nil {
		return err
	}
	return c.admitWrittenPaths(p.Paths)
}

// admitHost runs once a call has reached a host, before the handler gets it.
func (c *call) admitHost(ctx context.Context, d *destination, host *run.Host) error {
	own := cmp.Or(d.profile, &profile.Profile{})
	if host.Way == run.Verbatim {
		for _, lists := range []policy.Lists{c.server.settings.Policy.Lists, own.Lists} {
			if err := c.checkCommands(c.admission.budget.CheckForeign, lists); err != nil {
				return err
			}
		}
	}
	if own.Paths.Set() {
		if err := c.confine(ctx, host, own.Paths); err != nil {
			return err
		}
	}
	return c.guardOnHost(ctx, host)
}

// harmlessToHost is embedded in the input of a tool that changes this machine only, such as a
// download. A readOnly profile allows it; SSH_MCP_READ_ONLY does not.
type harmlessToHost struct{}

func (harmlessToHost) leavesHostAlone() {}

func (c *call) admitSudo(d *destination) error {
	// The lists see the sudo of a tool that does nothing but run the caller's commands.
	if !c.asksForSudo() || (len(c.admission.commands) > 0 && !c.takes(schema.RoleRemotePath)) {
		return nil
	}
	rules := c.server.settings.Policy
	switch {
	case rules.Sudo != nil && !*rules.Sudo:
		return refuse(policy.RuleSudo, "SSH_MCP_SUDO is off, so %s cannot use sudo", c.name)
	case rules.Sudo == nil && (rules.Lists.Set() || d != nil && d.profile != nil && d.profile.Lists.Set()):
		return refuse(policy.RuleSudo, "with a command list set, %s cannot use sudo unless the user sets SSH_MCP_SUDO=on", c.name)
	}
	return nil
}

func (c *call) asksForSudo() (asked bool) {
	schema.Walk(c.input, func(field schema.Field, value reflect.Value) {
		if value = reflect.Indirect(value); field.Name == "sudo" && value.Kind() == reflect.Bool && value.Bool() {
			asked = true
		}
	})
	return asked
}

// takes reports whether the tool has an argument of this role, given or not.
func (c *call) takes(role schema.Role) bool {
	return slices.ContainsFunc(schema.Fields(c.tool.input), func(field schema.Field) bool { return field.Role == role })
}

// declared returns the input's strings of one role that are given, in order.
func (c *call) declared(role schema.Role) (texts []string) {
	schema.Walk(c.input, func(field schema.Field, value reflect.Value) {
		if field.Role == role {
			for _, text := range stringsOf(value) {
				texts = append(texts, text.String())
			}
		}
	})
	return texts
}

// stringsOf returns a string that is given, or the items of a list.
func stringsOf(value reflect.Value) (texts []reflect.Value) {
	if value.IsZero() {
		return nil
	}
	if value = reflect.Indirect(value); value.Kind() == reflect.String {
		return []reflect.Value{value}
	}
	for _, item := range value.Seq2() {
		texts = append(texts, item)
	}
	return texts
}

func refuse(rule policy.Rule, format string, args ...any) error {
	return &policy.Refusal{Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

func listRule(lists policy.Lists) policy.Rule {
	if lists.Whitelist.Set() {
		return policy.RuleWhitelist
	}
	return policy.RuleBlacklist
}
