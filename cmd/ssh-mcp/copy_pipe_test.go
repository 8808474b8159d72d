package main_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
	"ssh-mcp/openssh/files"
)

// copyRestore stands for psql: it leaves "started" when it has read a line, and "committed" at the end of its input. It
// is a pipeline, so it also commits if its first part is stopped before its last.
const copyRestore = `cat | { read -r line; touch started; cat >/dev/null; touch committed; }`

func (r copyRig) awaitRestore(t *testing.T) {
	t.Helper()
	fixtures.Eventually(t, "the restore to start", func() bool { return fixtures.Exists(r.b.Account.Path("started")) })
}

// wantNoCommit waits until no process is left that could leave "committed".
func (r copyRig) wantNoCommit(t *testing.T) {
	t.Helper()
	fixtures.Eventually(t, "the restore to end", func() bool {
		return !slices.ContainsFunc(fixtures.WorkingIn(r.b.Account.Home), func(p fixtures.Process) bool {
			return strings.Contains(p.Command, "committed")
		})
	})
	filesSame(t, "that the restore saw the end of its input", fixtures.Exists(r.b.Account.Path("committed")), false)
}

func TestCopyPipesCommands(t *testing.T) {
	t.Parallel()
	noisy := fixtures.HostOptions{Account: fixtures.AccountOptions{RC: "echo Welcome; printf 'Mind the gap' >&2; printf unended\n"}}
	r := newCopyRig(t, noisy, noisy)
	data := filesNoise(6, 9<<20+5)
	source, to := r.a.Account.WriteFile(t, "data", data, 0o600), r.b.folder(t, filesTree{"dump": "640 old"})

	piped := r.copy(t, copyCommands("cat data; echo dumped >&2", "sha256sum; echo restored >&2"))
	got := copyVerified(t, piped, "dumped", "restored")
	copyEnded(t, piped, "exited 0", "exited 0")
	filesSame(t, "the outputs", got.From.Stderr+got.To.Stdout+got.To.Stderr, "dumped\n"+files.SumOf([]byte(data))+"  -\nrestored\n")
	filesSame(t, "the bytes", got.Bytes, len(data))
	filesSame(t, "the count", copyVerified(t, r.copy(t, copyCommands("true", "wc -c"))).To.Stdout, "0\n")
	filesSame(t, "the count", copyVerified(t, r.copy(t, mcptest.Args{"from_path": source, "to_command": "wc -c"})).To.Stdout, fmt.Sprintln(len(data)))

	long := copyVerified(t, r.copy(t, copyCommands("seq 100000", "cat")), "clipped", "\n100000\n")
	r.Call(t, "ssh_output", mcptest.Args{"id": long.To.OutputID, "grep": "^54321$"}).OK(t, "54321")

	dump := func(command, path string) mcptest.Result {
		return r.copy(t, mcptest.Args{"from_command": command, "to_path": path})
	}
	copyEnded(t, dump("cat data; echo broke >&2; exit 3", to+"/dump").Failed(t, "exit code 3", "broke", "Nothing was written"), "exited 3", "")
	copyEnded(t, dump("false", to+"/new/dump").Failed(t), "exited 1", "")
	copyEnded(t, dump("true", to).Failed(t, "has no name"), "not_run", "")
	filesTree{"dump": "640 old"}.isAt(t, to)
	copyVerified(t, dump("cat data", to+"/dump"))
	filesTree{"dump": "640 " + data}.isAt(t, to)
}

func TestCopyFailureOfOneCommandStopsTheOther(t *testing.T) {
	t.Parallel()
	r := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{})
	copyEnded(t, r.copy(t, copyCommands("exit 2", "touch started")).Failed(t, "to_command did not run"), "exited 2", "not_run")
	filesSame(t, "that it ran", fixtures.Exists(r.b.Account.Path("started")), false)

	gate := fixtures.NewGate(t)
	call := r.Go("ssh_copy", copyArgs(copyCommands("echo half; "+gate.Command()+"; exit 1", copyRestore)))
	gate.Await(t)
	r.awaitRestore(t)
	gate.Open()
	copyEnded(t, call.Wait(t).Failed(t, "from_command ended with exit code 1", "before the end of its input"), "exited 1", "cancelled")
	r.wantNoCommit(t)

	silent := fixtures.NewGate(t)
	failed := r.copy(t, copyCommands("echo line; "+silent.Command(), "read line; echo no such table >&2; exit 3"))
	copyEnded(t, failed.Failed(t, "to_command ended with exit code 3", "no such table"), "cancelled", "exited 3")
	filesSame(t, "that the source still runs", silent.Occupied(), false)

	copyEnded(t, r.copy(t, copyCommands("yes", "head -n 1")).Failed(t, "before it had read all of its input"), "cancelled", "exited 0")
	copyVerified(t, r.copy(t, copyCommands("echo one; echo two", "read line")), "did not read the last 4 bytes")
}

func TestCopyNeverEndsAnInputThatIsNotWhole(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*testing.T, copyRig, *mcptest.Pending){
		"cancelled":     func(_ *testing.T, _ copyRig, call *mcptest.Pending) { call.Cancel() },
		"server killed": func(t *testing.T, r copyRig, _ *mcptest.Pending) { r.Signal(t, syscall.SIGKILL) },
		"source cut": func(t *testing.T, r copyRig, call *mcptest.Pending) {
			r.a.Relay.Cut()
			copyEnded(t, call.Wait(t).Failed(t, "connection was lost"), "unknown", "cancelled")
		},
		"destination cut": func(t *testing.T, r copyRig, call *mcptest.Pending) {
			r.b.Relay.Cut()
			copyEnded(t, call.Wait(t).Failed(t, "what became of to_command is unknown"), "cancelled", "unknown")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, gate := newCopyRig(t, fixtures.HostOptions{Relay: true}, fixtures.HostOptions{Relay: true}), fixtures.NewGate(t)
			call := r.Go("ssh_copy", copyArgs(copyCommands("echo half; "+gate.Command(), copyRestore)))
			gate.Await(t)
			r.awaitRestore(t)
			fault(t, r, call)
			r.wantNoCommit(t)
		})
	}
}

func TestCopyHoldsTheInputOfACommandThatIgnoresTERM(t *testing.T) {
	t.Parallel()
	for name, consumer := range map[string]string{
		"a short pipeline": copyRestore,
		// This one may commit unless all of it is killed at once. The sleeps put 200 kills between cat's and its reader's.
		"a pipeline of many processes": `cat | { for i in $(seq 200); do sleep 60 </dev/null & done; ` +
			`(read -r line; : >started; read -r line; : >committed); :; }`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, gate := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{}), fixtures.NewGate(t)
			call := r.Go("ssh_copy", copyArgs(copyCommands("echo half; "+gate.Command()+"; exit 1", "trap '' TERM; "+consumer)))
			gate.Await(t)
			r.awaitRestore(t)
			gate.Open()
			call.Wait(t).Failed(t, "to_command was stopped with SIGKILL")
			r.wantNoCommit(t)
		})
	}
}

func TestCopyIsInterrupted(t *testing.T) {
	t.Parallel()
	r, gate := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{}), fixtures.NewGate(t)
	to := r.b.folder(t, nil)
	call := r.Go("ssh_copy", copyArgs(mcptest.Args{"from_command": "echo half; " + gate.Command(), "to_path": to + "/new/dump"}))
	gate.Await(t)
	call.Cancel()
	fixtures.Eventually(t, "the source and the stage to go", func() bool { return !gate.Occupied() && !fixtures.Exists(to+"/new") })

	// A busy machine needs a longer timeout to get both commands started.
	var late mcptest.Result
	for timeout := 500; !fixtures.Exists(r.b.Account.Path("started")); timeout *= 2 {
		late = r.copy(t, copyCommands("echo half; sleep 600", copyRestore), mcptest.Args{"timeout": timeout}).Failed(t)
	}
	copyEnded(t, late, "timed_out", "timed_out")
	r.wantNoCommit(t)
}

func TestCopyFindsDamageOnTheWay(t *testing.T) {
	t.Parallel()
	wrong := "#!/bin/sh\ncat >/dev/null\necho " + strings.Repeat("0", 64) + " -\n"
	r := newCopyRig(t, fixtures.HostOptions{Server: fixtures.ServerOptions{Programs: map[string]string{"openssl": wrong}}}, fixtures.HostOptions{})
	to := r.b.folder(t, nil)
	for _, sink := range []mcptest.Args{{"to_command": copyRestore}, {"to_path": to + "/dump"}} {
		result := r.copy(t, mcptest.Args{"from_command": "echo data"}, sink).Failed(t, "SHA-256")
		filesSame(t, "the verdict", mcptest.Decode[copyOutcome](t, result).Verified, "mismatched")
	}
	r.wantNoCommit(t)
	filesTree{}.isAt(t, to)
}

func TestCopyToAFullDiskStopsTheSource(t *testing.T) {
	t.Parallel()
	disk := fixtures.SmallDisk(t, 1<<20)
	r := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{})
	copyEnded(t, r.copy(t, mcptest.Args{"from_command": "yes", "to_path": disk + "/dump"}).Failed(t, "b:"+disk, "No space left"), "cancelled", "")
	from := r.a.folder(t, filesTree{"large": "644 " + filesNoise(7, 8<<20)})
	r.copy(t, copyPaths(from, disk+"/tree")).Failed(t, "b:"+disk, "No space left")
	r.copy(t, copyPaths(from+"/large", disk)).Failed(t, "b:"+disk, "No space left")
	filesTree{}.isAt(t, disk)
}

func TestCopyFromAHostThatRunsNoScripts(t *testing.T) {
	t.Parallel()
	r := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{}, "SSH_MCP_VERBATIM_HOSTS=a")
	to := r.b.folder(t, nil)
	r.copy(t, mcptest.Args{"from_command": "echo config", "to_path": to + "/saved"}).OK(t, "not verified (unavailable): on a,")
	copyEnded(t, r.copy(t, mcptest.Args{"from_command": "echo half; exit 1", "to_path": to + "/saved"}).Failed(t), "exited 1", "")
	filesTree{"saved": "644 config\n"}.isAt(t, to)
}

func TestCopyEachEndHasItsOwnPlace(t *testing.T) {
	t.Parallel()
	podman, service := fixtures.NewPodman(t), fixtures.NewAccount(t, fixtures.AccountOptions{Shell: "/usr/sbin/nologin"})
	sudoer := fixtures.AccountOptions{Sudo: fixtures.SudoNoPassword}
	r := newCopyRig(t, fixtures.HostOptions{Account: sudoer},
		fixtures.HostOptions{Account: sudoer, Server: fixtures.ServerOptions{Programs: podman.Programs()}})
	podman.Start(t, fixtures.Container{Name: "db"})
	asService, inContainer := mcptest.Args{"from_sudo_user": service.Name}, mcptest.Args{"to_sudo": true, "to_container": "db"}

	piped := r.copy(t, copyCommands("id -un", "cat; test -e /run/.containerenv && echo inside"), asService, inContainer)
	filesSame(t, "the output", copyVerified(t, piped).To.Stdout, service.Name+"\ninside\n")
	service.WriteFile(t, "tree/private", "the service's", 0o600)
	copyVerified(t, r.copy(t, copyPaths("~/tree", "/tmp/tree"), asService, inContainer))
	filesSame(t, "the copy", fixtures.Output(t, podman.Command("exec", "db", "cat", "/tmp/tree/private")), "the service's")

	r.a.Account.WriteFile(t, "shop/name", "shop\n", 0o644)
	workspace := mcptest.Args{"host": "a", "cwd": "shop", "setup": "echo setting up; PLACE=here", "env": map[string]string{"KEY": "value"}}
	openWorkspace(t, r.Client, workspace).OK(t)
	piped = r.copy(t, copyCommands("cat name; echo $PLACE $KEY", "cat; id -u"), mcptest.Args{"from_host": "app", "to_sudo": true})
	filesSame(t, "the output", copyVerified(t, piped).To.Stdout, "shop\nhere value\n0\n")

	workspace["setup"] = "test ! -e broken || { echo no venv; false; }"
	openWorkspace(t, r.Client, workspace).OK(t)
	r.a.Account.WriteFile(t, "shop/broken", "", 0o644)
	copyEnded(t, r.copy(t, copyCommands("true", "cat"), mcptest.Args{"from_host": "app"}).Failed(t, "no venv"), "not_run", "not_run")
	copyEnded(t, r.copy(t, copyCommands("true", "cat"), mcptest.Args{"to_host": "app"}).Failed(t, "no venv"), "exited 0", "not_run")
}

func TestCopyOnEveryPlatform(t *testing.T) {
	t.Parallel()
	hosts := map[string]fixtures.HostOptions{"dropbear": filesBusyBox.host}
	for _, name := range []string{"toybox", "uutils", "bsd", "ksh93", "mksh", "yash"} {
		hosts[name] = fixtures.HostOptions{Server: platforms[name].server, Account: fixtures.AccountOptions{Shell: platforms[name].shell}}
	}
	hosts["tcsh without setsid"] = fixtures.HostOptions{
		Server: fixtures.ServerOptions{Without: []string{"setsid"}}, Account: fixtures.AccountOptions{Shell: "tcsh"},
	}
	data := filesNoise(8, 300<<10)
	for name, options := range hosts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := newFilesRig(t, filesKind{host: options})
			r, within := copyRig{host.client, host.Config, host, host}, mcptest.Args{"from_host": fixtures.Alias, "to_host": fixtures.Alias}
			from, to := host.folder(t, filesTree{"data": "644 " + data}), host.folder(t, nil)
			fixtures.Must(t, os.Link(from+"/data", from+"/twin"))
			copyVerified(t, r.copy(t, copyPaths(from, to), within))
			copyVerified(t, r.copy(t, copyCommands("cat "+from+"/data", "cat >>"+to+"/twin"), within))
			filesTree{"data": "644 " + data, "twin": "644 " + data + data}.isAt(t, to)

			gate := fixtures.NewGate(t)
			call := r.Go("ssh_copy", copyArgs(copyCommands("echo half; "+gate.Command()+"; exit 1", "sh -c '"+copyRestore+"'"), within))
			gate.Await(t)
			r.awaitRestore(t)
			gate.Open()
			copyEnded(t, call.Wait(t).Failed(t), "exited 1", "cancelled")
			r.wantNoCommit(t)
		})
	}
}
