package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"ssh-mcp/tools"
)

// exitUndecided says that the user or the host would decide.
const exitUndecided = 3

var checkCommand = subcommand{
	name: "check", operands: "COMMAND [key=value...]",
	summary: "Say whether policy allows a command, without connecting. The keys are ssh_exec's.",
	prepare: func(*pflag.FlagSet) action { return check },
}

func check(ctx context.Context, settings tools.Settings, operands []string) (int, error) {
	if len(operands) == 0 {
		return exitUsage, errors.New("check needs a command in quotes, as in: ssh-mcp check 'rm -rf *' cwd=/etc")
	}
	arguments, err := parseArguments(append([]string{"command=" + operands[0]}, operands[1:]...))
	if err != nil {
		return exitUsage, err
	}
	settings.Policy.AuditLog = ""
	server, err := tools.NewServer(settings)
	if err != nil {
		return exitUsage, err
	}
	defer server.Close()
	decision, err := server.Check(ctx, arguments)
	if err != nil {
		return exitUsage, err
	}
	status, lines := 0, []string{"allowed"}
	if refusal := decision.Refusal; refusal != nil {
		status, lines = exitFailure, []string{fmt.Sprintf("refused (%s)", refusal.Rule), refusal.Reason}
	} else if len(decision.Open) > 0 {
		status, lines = exitUndecided, append([]string{"undecided"}, decision.Open...)
	}
	lines = append(lines, decision.Remarks...)
	for _, finding := range decision.Findings {
		lines = append(lines, "warning: "+finding)
	}
	_, err = fmt.Println(strings.Join(lines, "\n"))
	return status, err
}
