package main_test

import (
	"fmt"
	"maps"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

type waited struct {
	Met      bool
	Evidence string
	Cursor   string
}

func waitArgs(more ...mcptest.Args) mcptest.Args {
	args := mcptest.Args{"host": fixtures.Alias, "timeout": fixtures.Patience.Milliseconds()}
	for _, each := range more {
		maps.Copy(args, each)
	}
	return args
}

func wantWaited(t *testing.T, result mcptest.Result, met bool, evidence string) waited {
	t.Helper()
	got := mcptest.Decode[waited](t, result.OK(t, evidence))
	if got.Met != met {
		t.Errorf("met is %v: %s", got.Met, result.Text)
	}
	return got
}

var (
	briefly = mcptest.Args{"timeout": 200}
	gone    = mcptest.Args{"gone": true}
)

func TestWaitForAPortAPathOrACommand(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]fixtures.HostOptions{"gnu": {}, "busybox": {Server: fixtures.ServerOptions{BusyBox: true}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newExecRig(t, options)
			port := fixtures.FreePort()
			var listener net.Listener
			flag := r.Account.Path("a flag")
			listen := func() (err error) { listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); return err }
			write, remove := func() error { return os.WriteFile(flag, nil, 0o644) }, func() error { return os.Remove(flag) }
			for _, c := range []struct {
				args        mcptest.Args
				come, leave func() error
				yes, no     string
			}{
				{mcptest.Args{"port_open": port}, listen, func() error { return listener.Close() }, "something listens", "nothing listens"},
				{mcptest.Args{"path": "a flag"}, write, remove, flag + " exists", "does not exist"},
				{mcptest.Args{"command": "ls 'a flag'"}, write, remove, "exit code 0\na flag", "No such file"},
			} {
				wantWaited(t, r.Call(t, "ssh_wait", waitArgs(c.args, briefly)), false, c.no)
				pending := r.Go("ssh_wait", waitArgs(c.args))
				fixtures.Must(t, c.come())
				wantWaited(t, pending.Wait(t), true, c.yes)
				wantWaited(t, r.Call(t, "ssh_wait", waitArgs(c.args, gone, briefly)), false, c.yes)
				pending = r.Go("ssh_wait", waitArgs(c.args, gone))
				fixtures.Must(t, c.leave())
				wantWaited(t, pending.Wait(t), true, c.no)
			}
			r.Account.WriteFile(t, "closed/file", "", 0o644)
			fixtures.Must(t, os.Chmod(r.Account.Path("closed"), 0))
			r.Call(t, "ssh_wait", waitArgs(mcptest.Args{"path": "closed/file"}, gone)).Failed(t, "Permission denied")
		})
	}
}

func TestWaitLeavesNothingRunningAndOutlivesTheLink(t *testing.T) {
	t.Parallel()
	r := newExecRig(t, fixtures.HostOptions{})
	flag := r.Account.Path("flag")
	looking := func() bool { return len(fixtures.Running(flag)) > 0 }
	pending := r.Go("ssh_wait", waitArgs(mcptest.Args{"path": flag}))
	fixtures.Eventually(t, "the wait to reach the host", looking)
	pending.Cancel()
	fixtures.Eventually(t, "the wait to leave the host", func() bool { return !looking() })

	pending = r.Go("ssh_wait", waitArgs(mcptest.Args{"path": flag}))
	fixtures.Eventually(t, "the wait to reach the host", looking)
	r.Server.DropConnections()
	fixtures.WriteFile(t, flag, "", 0o644)
	wantWaited(t, pending.Wait(t), true, "exists")

	gate := fixtures.NewGate(t)
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(mcptest.Args{"command": gate.Command()}, briefly)), false, "was stopped")
	if gate.Occupied() {
		t.Error("the command outlived the wait")
	}
}

func TestWaitForALine(t *testing.T) {
	t.Parallel()
	r := newExecRig(t, fixtures.HostOptions{})
	path := logFile(t, "ready, long ago\n")
	line := mcptest.Args{"path": path, "pattern": `^ready\b`}
	start := mcptest.Args{"cursor": wantWaited(t, r.Call(t, "ssh_wait", waitArgs(line, briefly)), false, "no new line").Cursor}
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(line, gone, briefly)), true, "no new line")

	pending := r.Go("ssh_wait", waitArgs(line, start))
	logAppend(t, path, "starting\n")
	fixtures.Must(t, os.Rename(path, path+".1"))
	logAppend(t, path, "READY on 8080\n")
	seen := wantWaited(t, pending.Wait(t), true, "READY on 8080")
	mcptest.Lacks(t, seen.Evidence, "long ago")
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(line, start, gone)), false, "READY on 8080")
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(line, mcptest.Args{"cursor": seen.Cursor}, briefly)), false, "no new line")

	// A log that is not there yet is new as a whole.
	line["path"] = path + ".new"
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(line, briefly)), false, "there is no "+path+".new")
	pending = r.Go("ssh_wait", waitArgs(line))
	fixtures.Eventually(t, "the line to be seen", func() bool {
		logAppend(t, path+".new", "ready at last\n")
		return pending.Done()
	})
	wantWaited(t, pending.Wait(t), true, "ready at last")
}

func TestWaitTakesNoOldLineForNewAndNoUnreadLogForSilent(t *testing.T) {
	t.Parallel()
	r := newExecRig(t, fixtures.HostOptions{})
	// from returns the arguments that wait briefly for what comes after this moment.
	from := func(path string) mcptest.Args {
		args := waitArgs(briefly, mcptest.Args{"path": path, "pattern": "ready"})
		args["cursor"] = wantWaited(t, r.Call(t, "ssh_wait", args), false, "no new line").Cursor
		return args
	}
	path := logFile(t, "ready, long ago\n")
	logAppend(t, path+".1", "ready, longer ago\n")
	// A rotated file that is the newer of the two would hold lines that came later.
	fixtures.Must(t, os.Chtimes(path+".1", time.Time{}, time.Now().Add(-time.Hour)))
	all, live := from(path+"*"), from(path)
	fixtures.Must(t, os.Rename(path+".1", path+".2"))
	fixtures.Must(t, os.Rename(path, path+".1"))
	wantWaited(t, r.Call(t, "ssh_wait", all), false, "no new line")
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(live, gone)), false, "there is no "+path)
	logAppend(t, path, "starting\n")
	wantWaited(t, r.Call(t, "ssh_wait", all), false, "no new line")
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(live, gone)), true, "no new line")
	logAppend(t, path+".1", "ready at last\n")
	wantWaited(t, r.Call(t, "ssh_wait", all), true, "s: ready at last\n")
	fixtures.Must(t, os.Rename(path+".1", path+"-archive"))
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(live, gone)), false, "could not be read")

	// Each day's log has a name of its own.
	dated, day := fixtures.Dir(t)+"/app-", 0
	logAppend(t, dated+"0.log", "starting\n")
	pending := r.Go("ssh_wait", waitArgs(mcptest.Args{"path": dated + "*.log", "pattern": "ready"}))
	fixtures.Eventually(t, "the line to be seen", func() bool {
		if r.Exec(t, "sleep 0.5").OK(t); pending.Done() {
			return true
		}
		logAppend(t, fmt.Sprint(dated, day+1, ".log"), "ready today\n")
		fixtures.Must(t, os.Rename(fmt.Sprint(dated, day, ".log"), fmt.Sprint(dated, day, ".old")))
		day++
		return false
	})
	wantWaited(t, pending.Wait(t), true, "ready today")

	r.Call(t, "ssh_wait", waitArgs(mcptest.Args{"path": dated + "*"}, gone)).Failed(t, "wildcard only with pattern")
	refused := mcptest.Args{"reboot": true, "port": r.Server.Port, "username": "nobody-here"}
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(refused, gone, briefly)), false, "refuses the login")
}

func TestWaitForAReboot(t *testing.T) {
	t.Parallel()
	fixtures.NeedSandbox(t, fixtures.NeedsMounts)
	boot := fixtures.WriteFile(t, fixtures.Dir(t)+"/boot_id", "first\n", 0o644)
	r := newExecRig(t, fixtures.HostOptions{Server: fixtures.ServerOptions{Setup: "mount --bind " + boot + " /proc/sys/kernel/random/boot_id"}})
	reboot := mcptest.Args{"reboot": true}
	// The server alone restarting is no reboot.
	r.warm(t)
	r.Server.Stop()
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(reboot, gone)), true, "does not answer")
	r.Server.Start()
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(reboot, briefly)), false, "the same boot")

	r.Server.Stop()
	pending := r.Go("ssh_wait", waitArgs(reboot))
	fixtures.WriteFile(t, boot, "second\n", 0o644)
	r.Server.Start()
	wantWaited(t, pending.Wait(t), true, "back with a new boot")

	// It may be back before the wait begins.
	r.Server.Stop()
	fixtures.WriteFile(t, boot, "third\n", 0o644)
	r.Server.Start()
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(reboot)), true, "back with a new boot")
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(reboot, briefly)), false, "the same boot")
}

func TestWaitBadInputAndReadOnly(t *testing.T) {
	t.Parallel()
	r := newExecRig(t, fixtures.HostOptions{}, "SSH_MCP_READ_ONLY=1")
	for want, args := range map[string]mcptest.Args{
		"give exactly one of port_open": {"port_open": 80, "reboot": true}, "go with pattern": {"unit": "web"},
		"exactly one of path": {"pattern": "x"}, "never closed": {"path": "log", "pattern": "("},
		"SSH_MCP_READ_ONLY": {"command": "touch ran"},
	} {
		r.Call(t, "ssh_wait", waitArgs(args)).Failed(t, want)
	}
	wantLoginCount(t, r.Server, 0)
	wantWaited(t, r.Call(t, "ssh_wait", waitArgs(mcptest.Args{"port_open": r.Server.Port})), true, "something listens")
}

func TestAServiceIsRestartedAndAwaited(t *testing.T) {
	t.Parallel()
	port := fixtures.FreePort()
	host := fixtures.NewSystemdHost(t, map[string]string{
		"slow.service": fmt.Sprintf("[Service]\nExecStart=/bin/sh -c 'sleep 1; echo accepting calls; exec busybox httpd -f -p 127.0.0.1:%d'", port),
	}, 0)
	root := healthHost{client: mcptest.Start(t, mcptest.Options{Config: host.Config}), alias: fixtures.RootAlias}
	unit, patiently := mcptest.Args{"unit": "slow"}, mcptest.Args{"timeout": fixtures.Patience.Milliseconds()}
	for range 2 {
		before := mcptest.Args{"cursor": root.tail(t, unit, mcptest.Args{"lines": 0}).cursor}
		root.run(t, "systemctl restart slow")
		seen := wantWaited(t, root.call(t, "ssh_wait", unit, before, patiently, mcptest.Args{"pattern": "accepting calls$"}), true, "accepting calls")
		if strings.Contains(seen.Evidence, "\n") {
			t.Errorf("an earlier start counted too: %s", seen.Evidence)
		}
		wantWaited(t, root.call(t, "ssh_wait", patiently, mcptest.Args{"port_open": port}), true, "something listens")
	}
	root.call(t, "ssh_log_search", unit, mcptest.Args{"query": "accepting calls$", "until": "1h"}).OK(t, "Matches: 0")
	root.call(t, "ssh_log_search", unit, mcptest.Args{"query": "accepting calls$", "since": "1h", "until": "2037-01-01"}).OK(t, "Matches: 2")
}
