package main

import (
	"fmt"
	"runtime/debug"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"
)

// release is set by scripts/release.
var release string

// version is the release, or else the tag or commit that Go recorded. Go records none outside a clone, in a linked
// worktree, for go run, or where GOFLAGS has -buildvcs=false and the command line does not undo that.
func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	} else if release == "" {
		return "devel"
	}
	return release
}

func usage(command subcommand) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if command.name != "" {
		own := pflag.NewFlagSet(command.name, pflag.ContinueOnError)
		command.prepare(own)
		return fmt.Sprintf("Usage: ssh-mcp %s %s\n\n%s\n%s\nEvery setting of ssh-mcp --help applies too.\n", command.name, command.operands, command.summary, own.FlagUsages())
	}
	_, _ = fmt.Fprint(table, "ssh-mcp gives AI agents SSH through the system's OpenSSH.\n\nUsage:\n  ssh-mcp\tServe MCP on stdin and stdout.\n")
	for _, command := range subcommands() {
		_, _ = fmt.Fprintf(table, "  ssh-mcp %s %s\t%s\n", command.name, command.operands, command.summary)
	}
	_, _ = fmt.Fprint(table, "  ssh-mcp --help, --version\t\n\nSettings, each a flag or a variable; the flag wins:\n")
	for _, s := range allSettings() {
		_, _ = fmt.Fprintf(table, "  --%s\t%s\t%s\n", strings.TrimSpace(s.flag()+" "+s.value), s.variable, s.summary)
	}
	_ = table.Flush()
	return text.String()
}
