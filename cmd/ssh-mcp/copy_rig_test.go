package main_test

import (
	"maps"
	"strconv"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

// copyRig is two hosts, "a" and "b", with a client. They share a file system, but no server and no account.
type copyRig struct {
	*mcptest.Client
	config *fixtures.Config
	a, b   *filesRig
}

func newCopyRig(t testing.TB, a, b fixtures.HostOptions, env ...string) copyRig {
	t.Helper()
	r := copyRig{config: fixtures.NewConfig(t)}
	add := func(alias string, options fixtures.HostOptions) *filesRig {
		host := fixtures.NewHost(t, options)
		at := host.Server.Endpoint
		if host.Relay != nil {
			at = host.Relay.Endpoint
		}
		r.config.Add(alias, at, host.Account)
		return &filesRig{Host: host}
	}
	r.a, r.b = add("a", a), add("b", b)
	r.Client = mcptest.Start(t, mcptest.Options{Config: r.config, Env: env})
	return r
}

// copyArgs go from a to b, with more laid over them.
func copyArgs(more ...mcptest.Args) mcptest.Args {
	args := mcptest.Args{"from_host": "a", "to_host": "b"}
	for _, extra := range more {
		maps.Copy(args, extra)
	}
	return args
}

func copyPaths(from, to string) mcptest.Args { return mcptest.Args{"from_path": from, "to_path": to} }

func copyCommands(from, to string) mcptest.Args {
	return mcptest.Args{"from_command": from, "to_command": to}
}

func (r copyRig) copy(t testing.TB, args ...mcptest.Args) mcptest.Result {
	t.Helper()
	return r.Call(t, "ssh_copy", copyArgs(args...))
}

type copyOutcome struct {
	Path, Verified string
	Written        *bool
	Bytes          int
	From, To       mcptest.Executed
	Tree           struct{ Sent, Unchanged, Deleted int }
}

// copyVerified returns the outcome of a call that must have succeeded and been verified.
func copyVerified(t testing.TB, result mcptest.Result, parts ...string) copyOutcome {
	t.Helper()
	got := mcptest.Decode[copyOutcome](t, result.OK(t, append(parts, "verified by SHA-256")...))
	filesSame(t, "the verdict", got.Verified, "verified")
	return got
}

// copyEnded fails the test unless the commands ended as said: "exited 0", "cancelled", or "" for an end that is a path.
func copyEnded(t testing.TB, result mcptest.Result, from, to string) {
	t.Helper()
	got := mcptest.Decode[copyOutcome](t, result)
	ending := func(command mcptest.Executed) string {
		if command.ExitCode == nil {
			return command.Outcome
		}
		return command.Outcome + " " + strconv.Itoa(*command.ExitCode)
	}
	if ending(got.From) != from || ending(got.To) != to {
		t.Errorf("want the commands %q and %q, got %q and %q:\n%s", from, to, ending(got.From), ending(got.To), result.Text)
	}
}
