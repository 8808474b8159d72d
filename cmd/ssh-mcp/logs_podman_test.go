package main_test

import (
	"strings"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

func TestPodman(t *testing.T) {
	t.Parallel()
	podman := fixtures.NewPodman(t)
	h := newHealthHost(t, fixtures.HostOptions{
		Server:  fixtures.ServerOptions{Programs: podman.Programs()},
		Account: fixtures.AccountOptions{Sudo: fixtures.SudoNoPassword},
	})
	podman.Start(t, fixtures.Container{Name: "web"})
	podman.Start(t, fixtures.Container{Name: "bare", NoShell: true})
	podman.Start(t, fixtures.Container{Name: "db", Command: []string{"sh", "-c", `printf 'starting\nout of memory'; exit 3`}})
	fixtures.Output(t, podman.Command("wait", "db"))
	// write makes the first process of web print a line on one of its streams.
	write := func(stream, line string) {
		t.Helper()
		fixtures.Output(t, podman.Command("exec", "web", "sh", "-c", `echo "$1" >/proc/1/fd/`+stream, "sh", line))
		fixtures.Eventually(t, "the line in the log", func() bool {
			logged := fixtures.Run(t, podman.Command("logs", "web"))
			return strings.Contains(logged.Stdout+logged.Stderr, line)
		})
	}
	// The time-out is for a loaded machine.
	root := mcptest.Args{"sudo": true, "timeout": 60_000}
	web, db := mcptest.Args{"container": "web"}, mcptest.Args{"container": "db"}

	empty := h.tail(t, root, web).shows(t, "(empty log)\n")
	write("1", "GET /old")
	write("2", "on stderr")
	first := h.tail(t, root, web, mcptest.Args{"lines": 1}).shows(t, "on stderr\n")
	same := h.tail(t, root, web, mcptest.Args{"cursor": first.cursor}).shows(t, "(nothing new)\n")
	write("1", "GET /new")
	h.tail(t, root, web, mcptest.Args{"cursor": same.cursor}).shows(t, "GET /new\n")
	h.tail(t, root, web, mcptest.Args{"cursor": empty.cursor, "grep": "^get"}).shows(t, "GET /old\nGET /new\n")
	found := h.call(t, "ssh_log_search", root, web, mcptest.Args{"query": "new|stderr", "since": "1h"})
	healthFields(t, logFound(t, found, "2:on stderr", "3:GET /new"), mcptest.Args{"source": "podman logs web"})

	// A program's last words often have no line ending.
	last := h.tail(t, root, db).shows(t, "starting\nout of memory\n")
	h.tail(t, root, db, mcptest.Args{"lines": 1}).shows(t, "out of memory\n")
	h.tail(t, root, db, mcptest.Args{"cursor": last.cursor}).shows(t, "(nothing new)\n")
	logFound(t, h.call(t, "ssh_log_search", root, db, mcptest.Args{"query": "memory$"}), "2:out of memory")
	h.call(t, "ssh_tail", root, mcptest.Args{"container": "wbe"}).Failed(t, "podman: ", "wbe")
	h.call(t, "ssh_tail", web).Failed(t, "podman: ", "sudo: true")

	snapshot := h.call(t, "ssh_snapshot", root).OK(t, "with an error: db (Exited (3)")
	healthFields(t, snapshot, mcptest.Args{"containers": 2, "containers_running|name=bare|name": "bare"})
	audit := h.call(t, "ssh_audit_baseline", root, mcptest.Args{"include": "docker"}).OK(t, "RECLAIMABLE")
	healthFields(t, audit, mcptest.Args{"docker|containers|names=web|image": "localhost/busybox:latest"})
	h.call(t, "ssh_disk_breakdown", root, mcptest.Args{"paths": fixtures.Dir(t)}).OK(t, "RECLAIMABLE")
}
