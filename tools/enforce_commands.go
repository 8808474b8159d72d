package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"ssh-mcp/openssh/run"
	"ssh-mcp/tools/inquiry"
	"ssh-mcp/tools/policy"
	"ssh-mcp/tools/policy/guard"
	"ssh-mcp/tools/schema"
)

// ruledCommand is a command that the caller wrote, with the guard's ruling on it.
type ruledCommand struct {
	policy.Command
	policy.Ruling
}

// blockedError is a refusal that one of a call's commands caused.
type blockedError struct {
	index, of int
	refusal   error
}

func (e *blockedError) Unwrap() error { return e.refusal }

func (e *blockedError) Error() string {
	if e.of == 1 {
		return e.refusal.Error()
	}
	return fmt.Sprintf("none of the commands ran, because of command %d of %d: %v", e.index+1, e.of, e.refusal)
}

func (c *call) block(index int, refusal error) error {
	return &blockedError{index, len(c.admission.commands), refusal}
}

// collectCommands puts the input's commands into the call's admission.
func (c *call) collectCommands() {
	texts := c.declared(schema.RoleCommand)
	if len(texts) == 0 {
		return
	}
	shared := policy.Command{
		Cwd: cmp.Or(c.declared(schema.RoleDir)...), Stdin: cmp.Or(c.declared(schema.RoleStdin)...),
		Shell: cmp.Or(c.declared(schema.RoleShell)...), Sudo: c.asksForSudo(),
	}
	schema.Walk(c.input, func(field schema.Field, value reflect.Value) {
		if field.Role == schema.RoleEnv {
			shared.Env, _ = value.Interface().(map[string]string)
		}
	})
	for _, shared.Text = range texts {
		c.admission.commands = append(c.admission.commands, ruledCommand{Command: shared})
		shared.Text = guard.Unmarked(shared.Text)
		c.admission.unmarked = append(c.admission.unmarked, shared)
	}
}

// checkCommands applies lists to all commands of the call. check is a method of the call's budget.
func (c *call) checkCommands(check func(policy.Lists, []policy.Command) (int, error), lists policy.Lists) error {
	if !lists.Set() {
		return nil
	}
	if refused, err := check(lists, c.admission.unmarked); err != nil {
		return c.block(refused, err)
	}
	return nil
}

// ruleCommands applies the server's lists, and the guard as far as it needs no host.
func (c *call) ruleCommands() error {
	rules := c.server.settings.Policy
	if err := c.checkCommands(c.admission.budget.Check, rules.Lists); err != nil {
		return err
	}
	commands := c.admission.commands
	for i := range commands {
		var err error
		if commands[i].Ruling, err = rules.Guard.Rule(commands[i].Command); err != nil {
			return c.block(i, err)
		}
		if commands[i].Confirmed {
			c.admission.confirmed.Store(true)
		}
	}
	return nil
}

// askAboutCommands gets the user's consent where a ruling needs it.
func (c *call) askAboutCommands(ctx context.Context) error {
	commands := c.admission.commands
	first := slices.IndexFunc(commands, func(command ruledCommand) bool { return command.Ask != "" })
	if first < 0 {
		return nil
	}
	err := c.confirm(ctx, c.guardQuestion())
	if errors.Is(err, errCannotAsk) || errors.Is(err, errDeclined) {
		return c.block(first, refuse(policy.RuleGuard, "the guard blocked the command, and nothing ran: %s. SSH_MCP_GUARD=ask needs the user's consent, and %v", commands[first].Ask, err))
	}
	return err
}

// unmarkCommands leaves in the input the text that the lists have judged.
func (c *call) unmarkCommands() {
	schema.Walk(c.input, func(field schema.Field, value reflect.Value) {
		if field.Role == schema.RoleCommand {
			for _, text := range stringsOf(value) {
				text.SetString(guard.Unmarked(text.String()))
			}
		}
	})
}

// guardTyping judges input that comes with no command: it is typed into a terminal, most often at a shell.
func (c *call) guardTyping() (err error) {
	mode := c.server.settings.Policy.Guard
	if len(c.admission.commands) > 0 || mode == policy.GuardOff {
		return nil
	}
	schema.Walk(c.input, func(field schema.Field, value reflect.Value) {
		if field.Role != schema.RoleStdin || value.Kind() != reflect.String || value.IsZero() || err != nil {
			return
		}
		typed := ruledCommand{Command: policy.Command{Text: value.String()}}
		if typed.Ruling, err = mode.RuleTyping(typed.Text); err != nil || (!typed.Confirmed && typed.Ask == "") {
			return
		}
		value.SetString(guard.Unmarked(typed.Text))
		c.admission.commands = append(c.admission.commands, typed)
		c.admission.confirmed.Store(typed.Confirmed)
	})
	return err
}

// guardQuestion shows the user all that decides what the commands in doubt would do.
func (c *call) guardQuestion() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Run this on %.600s?", cmp.Or(c.hostNames(), "an open terminal"))
	if len(c.fleet) > 1 {
		fmt.Fprintf(&text, " That is %d hosts.", len(c.fleet))
	}
	for _, command := range c.admission.commands {
		if command.Ask == "" {
			continue
		}
		fmt.Fprintf(&text, "\n\nWhy you are asked: %s.\n", command.Ask)
		if command.Sudo {
			text.WriteString("As root, through sudo.\n")
		}
		if command.Cwd != "" {
			fmt.Fprintf(&text, "In the folder %q.\n", command.Cwd)
		}
		if len(command.Env) > 0 || command.Stdin != "" {
			fmt.Fprintf(&text, "With %d variables and %d bytes of input, which are not shown.\n", len(command.Env), len(command.Stdin))
		}
		text.WriteString(command.Text)
	}
	return text.String()
}

// guardOnHost settles what the guard could not tell from the text.
func (c *call) guardOnHost(ctx context.Context, host *run.Host) error {
	for i, command := range c.admission.commands {
		err := checkRemovals(ctx, host, command)
		if err == nil && len(command.Stops) > 0 {
			err = c.checkStops(ctx, host, command)
		}
		if _, refused := errors.AsType[*policy.Refusal](err); refused {
			return c.block(i, err)
		} else if err != nil {
			return fmt.Errorf("nothing ran, because the guard could not look at the host: %w", err)
		}
	}
	return nil
}

func checkRemovals(ctx context.Context, host *run.Host, command ruledCommand) error {
	if len(command.Removals) == 0 || host.Way == run.Verbatim {
		return nil
	}
	home := path.Clean(host.Home)
	var linked []string
	for _, removal := range command.Removals {
		absolute, err := host.Abs(removal.Path)
		if err != nil {
			continue
		}
		if absolute = path.Clean(absolute); absolute == home || guard.Vital(absolute) {
			return policy.DestructiveRefusal(command.Text, "it removes everything in "+absolute)
		}
		if removal.ThroughLink {
			linked = append(linked, absolute)
		}
	}
	if len(linked) == 0 {
		return nil
	}
	// Without sudo, so that the guard adds no entry to its log and works where it allows only some programs.
	plain := *host
	plain.Sudo = false
	links, err := inquiry.Links(ctx, &plain, append(linked, home))
	if err != nil {
		return err
	}
	for _, link := range links[:len(linked)] {
		if link.Real != "" && (link.Real == links[len(linked)].Real || guard.Vital(link.Real)) {
			return policy.DestructiveRefusal(command.Text, "it removes everything in "+link.Real+", where a link in its target leads")
		}
	}
	return nil
}

func (c *call) checkStops(ctx context.Context, host *run.Host, command ruledCommand) error {
	var names, lines []string
	for _, stop := range command.Stops {
		if host.Way == run.Verbatim {
			return policy.StopRefusal(stop, "this host has no shell to look its targets up with. Name them")
		}
		targets, err := inquiry.Targets(ctx, host, stop, command.Env)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return policy.StopRefusal(stop, err.Error())
		case len(targets) == 0:
			return policy.StopRefusal(stop, "its lookup finds nothing now. Correct it, or leave that part out")
		}
		for _, found := range targets {
			if !slices.Contains(names, found.Name) {
				names, lines = append(names, found.Name), append(lines, strings.TrimRight("  "+found.Name+"  "+found.Detail, " "))
			}
		}
	}
	confirmed, marked := guard.ConfirmedKills(command.Text)
	unconfirmed, gone := without(names, confirmed), without(confirmed, names)
	// One marker has to serve all the hosts of a fleet.
	if len(unconfirmed) == 0 && (len(gone) == 0 || len(c.fleet) > 1) {
		c.admission.confirmed.Store(true)
		return nil
	}
	why := "it would stop:\n" + strings.Join(lines, "\n") + "\n"
	if marked && len(unconfirmed) > 0 {
		why += "Not in the marker: " + strings.Join(unconfirmed, ", ") + "\n"
	}
	if len(gone) > 0 {
		why += "In the marker, but not found now: " + strings.Join(gone, ", ") + "\n"
	}
	return policy.StopRefusal(command.Stops[0], why+policy.HowToConfirm(command.Text, guard.KillMarker+" "+strings.Join(names, ", ")))
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// showRuling puts refusals into the entries of ssh_exec's result, and any other tool's warnings into its notes.
func (c *call) showRuling(out output, err error) output {
	in, isExec := c.input.(*execInput)
	if !isExec {
		for _, command := range c.admission.commands {
			c.note(command.Warning)
		}
		return out
	}
	blocked, ok := errors.AsType[*blockedError](err)
	if !ok {
		return out
	}
	result := newExecResult(in.texts())
	entry := &result.Commands[blocked.index]
	entry.Outcome, entry.Blocked, entry.BlockedReason = outcomeBlocked, true, new(blocked.refusal.Error())
	return result
}

func (r *execResult) warn(commands []ruledCommand) {
	for i, command := range commands {
		if command.Warning != "" {
			r.Commands[i].Warning = &command.Warning
		}
	}
}
