package enforce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"ssh-mcp/tools/internal/args"
	"ssh-mcp/tools/policy"
	"ssh-mcp/tools/policy/guard"
	"ssh-mcp/tools/schema"
)

// ruledCommand is a command that the caller wrote, with the guard's ruling on it.
type ruledCommand struct {
	policy.Command
	policy.Ruling
}

// BlockedError is a refusal that one of a call's commands caused.
type BlockedError struct {
	// Index is the command's place among Count.
	Index, Count int
	Refusal      error
}

func (e *BlockedError) Unwrap() error { return e.Refusal }

func (e *BlockedError) Error() string {
	if e.Count == 1 {
		return e.Refusal.Error()
	}
	return fmt.Sprintf("none of the commands ran, because of command %d of %d: %v", e.Index+1, e.Count, e.Refusal)
}

func (p *Permit) block(index int, refusal error) error {
	return &BlockedError{index, len(p.commands), refusal}
}

// collectCommands puts the input's commands into the permit.
func (p *Permit) collectCommands() {
	texts := p.declared(schema.RoleCommand)
	if len(texts) == 0 {
		return
	}
	shared := policy.Command{
		Cwd: cmp.Or(p.declared(schema.RoleDir)...), Stdin: cmp.Or(p.declared(schema.RoleStdin)...),
		Shell: cmp.Or(p.declared(schema.RoleShell)...), Sudo: args.AsksForSudo(p.request.Input),
	}
	schema.Walk(p.request.Input, func(field schema.Field, value reflect.Value) {
		if field.Role == schema.RoleEnv {
			shared.Env, _ = value.Interface().(map[string]string)
		}
	})
	for _, shared.Text = range texts {
		p.commands = append(p.commands, ruledCommand{Command: shared})
		shared.Text = guard.Unmarked(shared.Text)
		p.unmarked = append(p.unmarked, shared)
	}
}

// checkCommands applies lists to all commands of the call. check is a method of the call's budget.
func (p *Permit) checkCommands(check func(policy.Lists, []policy.Command) (int, error), lists policy.Lists) error {
	if !lists.Set() {
		return nil
	}
	if refused, err := check(lists, p.unmarked); err != nil {
		return p.block(refused, err)
	}
	return nil
}

// ruleCommands applies the server's lists, and the guard as far as it needs no host.
func (p *Permit) ruleCommands() error {
	rules := p.rules
	if err := p.checkCommands(p.budget.Check, rules.Lists); err != nil {
		return err
	}
	commands := p.commands
	for i := range commands {
		var err error
		if commands[i].Ruling, err = rules.Guard.Rule(commands[i].Command); err != nil {
			return p.block(i, err)
		}
		if commands[i].Confirmed {
			p.confirmed.Store(true)
		}
	}
	return nil
}

// askAboutCommands gets the user's consent where a ruling needs it.
func (p *Permit) askAboutCommands(ctx context.Context) error {
	commands := p.commands
	first := slices.IndexFunc(commands, func(command ruledCommand) bool { return command.Ask != "" })
	if first < 0 {
		return nil
	}
	err := p.Confirm(ctx, p.guardQuestion())
	if errors.Is(err, ErrCannotAsk) || errors.Is(err, ErrDeclined) {
		return p.block(first, refuse(policy.RuleGuard, "the guard blocked the command, and nothing ran: %s. SSH_MCP_GUARD=ask needs the user's consent, and %v", commands[first].Ask, err))
	}
	return err
}

// unmarkCommands leaves in the input the text that the lists have judged.
func (p *Permit) unmarkCommands() {
	schema.Walk(p.request.Input, func(field schema.Field, value reflect.Value) {
		if field.Role == schema.RoleCommand {
			for _, text := range args.Strings(value) {
				text.SetString(guard.Unmarked(text.String()))
			}
		}
	})
}

// guardTyping judges input that comes with no command: it is typed into a terminal, most often at a shell.
func (p *Permit) guardTyping() (err error) {
	mode := p.rules.Guard
	if len(p.commands) > 0 || mode == policy.GuardOff {
		return nil
	}
	schema.Walk(p.request.Input, func(field schema.Field, value reflect.Value) {
		if field.Role != schema.RoleStdin || value.Kind() != reflect.String || value.IsZero() || err != nil {
			return
		}
		typed := ruledCommand{Command: policy.Command{Text: value.String()}}
		if typed.Ruling, err = mode.RuleTyping(typed.Text); err != nil || (!typed.Confirmed && typed.Ask == "") {
			return
		}
		value.SetString(guard.Unmarked(typed.Text))
		p.commands = append(p.commands, typed)
		p.confirmed.Store(typed.Confirmed)
	})
	return err
}

// guardQuestion shows the user all that decides what the commands in doubt would do.
func (p *Permit) guardQuestion() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Run this on %.600s?", cmp.Or(p.hostNames(), "an open terminal"))
	if len(p.Fleet) > 1 {
		fmt.Fprintf(&text, " That is %d hosts.", len(p.Fleet))
	}
	for _, command := range p.commands {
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

// Warnings returns the guard's warning for each of the call's commands, or the empty text where it has none.
func (p *Permit) Warnings() []string {
	warnings := make([]string, len(p.commands))
	for i, command := range p.commands {
		warnings[i] = command.Warning
	}
	return warnings
}
