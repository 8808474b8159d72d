package main_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

// ownRootStore keeps other tests' changes out of root's store on a server.
const ownRootStore = "mount -t tmpfs tmpfs /var/lib"

var (
	changesAsRoot = filesKind{name: "sudo", sudo: true, host: fixtures.HostOptions{
		Server: fixtures.ServerOptions{Setup: ownRootStore}, Account: filesSudo.host.Account,
	}}
	changesOverRelay = filesKind{name: "relay", host: fixtures.HostOptions{Relay: true}}
	changeKinds      = []filesKind{filesGNU, filesBusyBox, changesAsRoot}
)

// changeOutcome is the structured result of ssh_apply and ssh_undo, and the part of others' that names a change.
type changeOutcome struct {
	Outcome, Step, Output, Diff string
	ID                          string `json:"change_id"`
	ExitCode                    *int   `json:"exit_code"`
	RollbackOutput              string `json:"rollback_output"`
	Login                       string `json:"confirm_login"`
	Changes                     []struct {
		ID, Tool, State, Undoes string
		Paths                   []string
	}
}

// changeEnded returns a result that must have this outcome, be an error just if that is one, and hold each part.
func changeEnded(t testing.TB, result mcptest.Result, outcome string, parts ...string) changeOutcome {
	t.Helper()
	got := mcptest.Decode[changeOutcome](t, result)
	isError := !slices.Contains([]string{"applied", "unchanged", "dry_run", "running"}, outcome)
	if got.Outcome != outcome || result.IsError != isError {
		t.Fatalf("want the outcome %s, got %s (error: %v):\n%s", outcome, got.Outcome, result.IsError, result.Text)
	}
	mcptest.Contains(t, result.Text, parts...)
	return got
}

// changeID returns that of a call that must have succeeded and kept its change.
func changeID(t testing.TB, result mcptest.Result) string {
	t.Helper()
	id := mcptest.Decode[changeOutcome](t, result.OK(t)).ID
	if id == "" || !strings.Contains(result.Text, id) {
		t.Fatalf("want a change_id in the structure and the text:\n%s\n%s", result.Structured, result.Text)
	}
	return id
}

func keptNothing(t testing.TB, result mcptest.Result) {
	t.Helper()
	mcptest.Lacks(t, result.Text+string(result.Structured), "change_id")
}

func (r *filesRig) apply(t testing.TB, args mcptest.Args) mcptest.Result {
	t.Helper()
	return r.call(t, "ssh_apply", args)
}

func (r *filesRig) undo(t testing.TB, id string, flags ...string) mcptest.Result {
	t.Helper()
	args := mcptest.Args{"id": id}
	for _, flag := range flags {
		args[flag] = true
	}
	return r.call(t, "ssh_undo", args)
}

// another returns the same host as a new server process sees it, which shares this one's home but not its masters.
func (r *filesRig) another(t testing.TB, env ...string) *filesRig {
	t.Helper()
	client := mcptest.Start(t, mcptest.Options{Config: r.Config, Home: r.client.Home, Env: env})
	return &filesRig{r.filesKind, r.Host, client}
}

// stored lists the files in the account's own store.
func (r *filesRig) stored() []string {
	found, _ := filepath.Glob(r.Account.Path(".ssh-mcp/changes/*/*"))
	return found
}

func newContent(path, content string) []mcptest.Args {
	return []mcptest.Args{{"path": path, "content": content}}
}

// trace is a file to which the commands of a change add lines.
type trace string

func newTrace(t testing.TB) trace {
	t.Helper()
	name := fixtures.WriteFile(t, fixtures.Dir(t)+"/trace", "", 0o666)
	fixtures.Must(t, os.Chmod(name, 0o666))
	return trace(name)
}

// add is a command that notes a word, and what a file holds then.
func (tr trace) add(word, file string) string {
	return "echo " + word + " $(cat " + file + ") >>" + string(tr)
}

func (tr trace) is(t testing.TB, lines ...string) {
	t.Helper()
	if got := strings.TrimSuffix(fixtures.ReadFile(t, string(tr)), "\n"); got != strings.Join(lines, "\n") {
		t.Errorf("the commands noted %q, want %q", got, lines)
	}
}

// mixedChange has one file of each sort that ssh_apply takes.
type mixedChange struct {
	dir           string
	files         []mcptest.Args
	before, after filesTree
}

func newMixedChange(t testing.TB, folder func(filesTree) string) mixedChange {
	t.Helper()
	before := filesTree{
		"conf": "640 old\n", "edited": "600 a=1\nb=2\n", "gone": "755 #!/bin/sh\n", "mode": "644 m", "same": "644 s",
		"real": "644 behind\n", "link": "-> real",
	}
	large := filesNoise(1, 300_000)
	dir, local := folder(before), fixtures.WriteFile(t, fixtures.Dir(t)+"/large", large, 0o600)
	return mixedChange{dir: dir, before: before, files: []mcptest.Args{
		{"path": dir + "/conf", "content": "new\n"},
		{"path": dir + "/edited", "edits": []mcptest.Args{{"old_string": "b=2", "new_string": "b=3"}}},
		{"path": dir + "/gone", "delete": true},
		{"path": dir + "/mode", "mode": "600"},
		{"path": dir + "/same", "content": "s"},
		{"path": dir + "/link", "content": "through\n"},
		{"path": dir + "/sub/deep/large", "local_path": local, "mode": "640"},
	}, after: filesTree{
		"conf": "640 new\n", "edited": "600 a=1\nb=3\n", "mode": "600 m", "same": "644 s", "real": "644 through\n",
		"link": "-> real", "sub": "755/", "sub/deep": "755/", "sub/deep/large": "640 " + large,
	}}
}

func (r *filesRig) mixedChange(t testing.TB) mixedChange {
	t.Helper()
	return newMixedChange(t, func(tree filesTree) string { return r.folder(t, tree) })
}

// settles waits for a change's stages and locks to go, and then checks the tree.
func (tree filesTree) settles(t testing.TB, root string) {
	t.Helper()
	fixtures.InTime(func() bool { return len(filesStages(t, root)) == 0 })
	tree.isAt(t, root)
}

// allowingOnly returns the setting for a path rule that allows one folder.
func allowingOnly(t *testing.T, folder string) string {
	t.Helper()
	return policyProfiles(t, `"pathSecurity": {"allowedPaths": ["`+folder+`"]}`)
}
