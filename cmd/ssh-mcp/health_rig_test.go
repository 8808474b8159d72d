package main_test

import (
	"encoding/json"
	"maps"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

// healthHost is one login of a client, for the log and health tools.
type healthHost struct {
	client  *mcptest.Client
	alias   string
	account *fixtures.Account
}

// healthServer hides the machine's own container engine and package manager from a server. Without root, programs
// that only fail stand in front of them.
func healthServer(options fixtures.ServerOptions) fixtures.ServerOptions {
	hidden := []string{"docker", "podman", "apt-get", "dnf", "yum", "apk", "ufw"}
	if fixtures.Sandboxed() {
		options.Without = append(options.Without, hidden...)
		return options
	}
	programs := map[string]string{}
	for _, name := range hidden {
		programs[name] = "#!/bin/sh\nexit 127\n"
	}
	maps.Copy(programs, options.Programs)
	options.Programs = programs
	return options
}

func newHealthHost(t testing.TB, options fixtures.HostOptions, env ...string) healthHost {
	t.Helper()
	options.Server = healthServer(options.Server)
	host := fixtures.NewHost(t, options)
	return healthHost{mcptest.Start(t, mcptest.Options{Config: host.Config, Env: env}), fixtures.Alias, host.Account}
}

// bashAndGawk is a set-up script that makes sh and awk the ones of Red Hat and Arch.
const bashAndGawk = `for pair in bash:sh gawk:awk; do mount --bind "/usr/bin/${pair%:*}" "/run$(readlink -f "/usr/bin/${pair#*:}")"; done
`

func healthToolSets() map[string]fixtures.ServerOptions {
	return map[string]fixtures.ServerOptions{"gnu": {}, "bash and gawk": {Setup: bashAndGawk}, "busybox": {Dropbear: true, BusyBox: true}}
}

func onEachToolSet(t *testing.T, test func(*testing.T, healthHost)) {
	t.Helper()
	for name, server := range healthToolSets() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newHealthHost(t, fixtures.HostOptions{Server: server, Account: fixtures.AccountOptions{Sudo: fixtures.SudoNoPassword}}))
		})
	}
}

// germanLocale returns rc lines that put a login into a locale with a decimal comma.
func germanLocale(t *testing.T) string {
	t.Helper()
	dir := fixtures.Dir(t)
	fixtures.Output(t, exec.Command(fixtures.Program(t, "localedef"), "-i", "de_DE", "-f", "ISO-8859-1", filepath.Join(dir, "de_DE")))
	return "export LOCPATH=" + dir + " LANG=de_DE LC_ALL=de_DE LANGUAGE=de"
}

func (h healthHost) call(t testing.TB, tool string, args ...mcptest.Args) mcptest.Result {
	t.Helper()
	all := mcptest.Args{"host": h.alias}
	for _, more := range args {
		maps.Copy(all, more)
	}
	return h.client.Call(t, tool, all)
}

// run returns what one of the host's own commands prints.
func (h healthHost) run(t testing.TB, command string) string {
	t.Helper()
	outcome := h.call(t, "ssh_exec", mcptest.Args{"command": command}).Outcome(t)
	if outcome.ExitCode != 0 {
		t.Fatalf("%s: exit code %d: %s", command, outcome.ExitCode, outcome.Stderr)
	}
	return strings.TrimSpace(outcome.Stdout)
}

// outwait calls a tool with ever longer timeouts until all but the stuck part of it has had time to answer.
func (h healthHost) outwait(t testing.TB, tool string, args mcptest.Args, enough func(mcptest.Result) bool) mcptest.Result {
	t.Helper()
	h.run(t, "true")
	for timeout := 1000; ; timeout *= 3 {
		result := h.call(t, tool, args, mcptest.Args{"timeout": timeout})
		if enough(result) || timeout > 20_000 {
			return result
		}
	}
}

// healthField returns the value at a path such as "disk|0|pct" in a result's structure. A part "key=value" picks
// the item of a list that has it.
func healthField(t testing.TB, r mcptest.Result, path string) (value any, present bool) {
	t.Helper()
	value = mcptest.Decode[any](t, r)
	for part := range strings.SplitSeq(path, "|") {
		switch node := value.(type) {
		case map[string]any:
			if value, present = node[part]; !present {
				return nil, false
			}
		case []any:
			at, err := strconv.Atoi(part)
			if key, wanted, _ := strings.Cut(part, "="); err != nil {
				at = slices.IndexFunc(node, func(item any) bool { fields, _ := item.(map[string]any); return fields[key] == wanted })
			}
			if at < 0 || at >= len(node) {
				return nil, false
			}
			value = node[at]
		default:
			return nil, false
		}
	}
	return value, true
}

// healthMissing stands for a field that a result must not have, not even as null.
type healthMissing struct{}

// healthFields fails the test unless the structure has each value at its path.
func healthFields(t testing.TB, r mcptest.Result, want mcptest.Args) {
	t.Helper()
	for path, wanted := range want {
		got, present := healthField(t, r, path)
		var same any
		text, _ := json.Marshal(wanted)
		fixtures.Must(t, json.Unmarshal(text, &same))
		if _, absent := wanted.(healthMissing); present == absent || (present && !reflect.DeepEqual(got, same)) {
			t.Errorf("%s is %v (present: %t), want %#v, in:\n%s", path, got, present, wanted, r.Text)
		}
	}
}

func healthNumber(t testing.TB, r mcptest.Result, path string) float64 {
	t.Helper()
	value, _ := healthField(t, r, path)
	number, ok := value.(float64)
	if !ok {
		t.Fatalf("%s is %v and no number, in:\n%s", path, value, r.Text)
	}
	return number
}
