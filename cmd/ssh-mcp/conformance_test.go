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
	// uses maps a program's name to part of the path of the file that must run under that name.
	uses map[string]string
}

func userland(userland fixtures.Userland, file string, programs ...string) platform {
	p := platform{server: fixtures.ServerOptions{Userland: userland}, uses: map[string]string{}}
	for _, program := range programs {
		p.uses[program] = file
	}
	return p
}

// asSh is a host whose sh, which is also the login shell, is the named one.
func asSh(name string, without ...string) platform {
	server := fixtures.ServerOptions{Sh: name, Without: without}
	return platform{server: server, shell: "sh", uses: map[string]string{"sh": "/" + name}}
}

func elevator(elevator fixtures.Elevator, program, file string) platform {
	return platform{server: fixtures.ServerOptions{Sudo: elevator}, uses: map[string]string{program: file}}
}

// platforms are those that Debian's own release offers. conformance_extra_test.go has the others.
var platforms = map[string]platform{
	"gnu": {uses: map[string]string{"stat": "/bin/stat", "tar": "/bin/tar", "sudo": "/bin/sudo"}},
	"busybox": {
		server: fixtures.ServerOptions{BusyBox: true}, shell: "sh",
		uses: map[string]string{"sh": "busybox", "stat": "busybox", "tar": "busybox", "awk": "busybox"},
	},
	"toybox": userland(fixtures.Toybox, "toybox", "stat", "find", "tar", "grep", "du"),
	"uutils": userland(fixtures.Uutils, "/rust-coreutils/", "stat", "mv", "dd", "du"),
	"bsd": {
		server: fixtures.ServerOptions{Userland: fixtures.BSD},
		uses:   map[string]string{"tar": "bsdtar", "awk": "original-awk"},
	},
	"dash":  asSh("dash"),
	"bash":  asSh("bash"),
	"ksh93": asSh("ksh93"),
	"mksh":  asSh("mksh"),
	// Where there is another shell, the product runs its scripts in that.
	"yash": asSh("yash", "dash", "bash"),
	"doas": elevator(fixtures.Doas, "doas", "/doas"),
}

var conformanceCases = map[string]func(*testing.T, platformRig){
	"commands": conformCommands,
	"stop":     conformStop,
	"sudo":     conformSudo,
	"files":    conformFiles,
	"trees":    conformTrees,
	"drift":    conformDrift,
	"changes":  conformChanges,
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
			// Its cases use sudo throughout, and read the state of the whole machine.
			fixtures.NeedSandbox(t, fixtures.NeedsSudo)
			p.server.Config = []string{"MaxSessions 30"}
			rig := platformRig{newJobRig(t, fixtures.HostOptions{
				Server:  healthServer(p.server),
				Account: fixtures.AccountOptions{Shell: p.shell, Sudo: fixtures.SudoNoPassword, Doas: fixtures.DoasNoPassword},
			})}
			for program, file := range p.uses {
				rig.Exec(t, `readlink -f "$(command -v `+program+`)"`).OK(t, file)
			}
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
