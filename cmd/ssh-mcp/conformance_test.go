package main_test

import (
	"maps"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

// platform is a kind of host on which the whole conformance suite must pass.
type platform struct {
	server fixtures.ServerOptions
	// shell is the login shell; bash by default.
	shell string
}

// platforms are those that Debian's own release offers. conformance_extra_test.go has the others.
var platforms = map[string]platform{
	"gnu":     {},
	"busybox": {server: fixtures.ServerOptions{BusyBox: true}, shell: "sh"},
	"toybox":  {server: fixtures.ServerOptions{Userland: fixtures.Toybox}},
	"bsd":     {server: fixtures.ServerOptions{Userland: fixtures.BSD}},
	"dash":    {server: fixtures.ServerOptions{Sh: "dash"}, shell: "sh"},
	"bash":    {server: fixtures.ServerOptions{Sh: "bash"}, shell: "sh"},
}

var conformanceCases = map[string]func(*testing.T, platformRig){
	"commands": conformCommands,
	"stop":     conformStop,
	"sudo":     conformSudo,
	"files":    conformFiles,
	"trees":    conformTrees,
	"jobs":     conformJobs,
	"logs":     conformLogs,
	"health":   conformHealth,
}

func TestConformance(t *testing.T) {
	t.Parallel()
	conform(t, platforms)
}

func conform(t *testing.T, platforms map[string]platform) {
	t.Helper()
	for name, p := range platforms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p.server.Config = []string{"MaxSessions 30"}
			rig := platformRig{newJobRig(t, fixtures.HostOptions{
				Server:  healthServer(p.server),
				Account: fixtures.AccountOptions{Shell: p.shell, Sudo: fixtures.SudoNoPassword, Doas: fixtures.DoasNoPassword},
			})}
			for name, test := range conformanceCases {
				t.Run(name, func(t *testing.T) { t.Parallel(); test(t, rig) })
			}
		})
	}
}

// platformRig is a host of one platform with a client. All cases share it.
type platformRig struct{ jobRig }

func (r platformRig) call(t *testing.T, tool string, args mcptest.Args) mcptest.Result {
	t.Helper()
	all := mcptest.Args{"host": fixtures.Alias}
	maps.Copy(all, args)
	return r.Call(t, tool, all)
}

// newFolder returns a folder with the tree in it, all of which the account owns.
func (r platformRig) newFolder(t *testing.T, tree filesTree) string {
	t.Helper()
	return (&filesRig{Host: r.Host}).folder(t, tree)
}
