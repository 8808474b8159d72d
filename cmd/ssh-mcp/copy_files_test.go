package main_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

func TestCopyFilesBetweenHosts(t *testing.T) {
	t.Parallel()
	r := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{})
	large := filesNoise(3, 3<<20+1)
	from := r.a.folder(t, filesTree{"tool": "750 small", "large": "640 " + large, "empty": "644 "})
	to := r.b.folder(t, filesTree{"private": "600 old", "into": "755/"})
	fixtures.Must(t, os.Chtimes(from+"/tool", transferLongAgo, transferLongAgo))

	got := copyVerified(t, r.copy(t, copyPaths(from+"/tool", to+"/into")), "Copied a:"+from+"/tool to b:"+to+"/into/tool")
	filesSame(t, "the path", got.Path, to+"/into/tool")
	filesSame(t, "the time", filesStat(t, got.Path).Mtim.Sec, transferLongAgo.Unix())
	copyVerified(t, r.copy(t, copyPaths(from+"/empty", to+"/new/folder/")))
	replacing := r.copy(t, copyPaths(from+"/large", to+"/private"))
	filesSame(t, "the bytes", copyVerified(t, replacing).Bytes, len(large))
	r.copy(t, copyPaths(from+"/none", to+"/none")).Failed(t, "a:"+from+"/none", "such file")
	r.copy(t, copyPaths(from+"/tool", to+"/private/below")).Failed(t, "b:"+to+"/private/below")
	want := filesTree{
		"private": "600 " + large, "into": "755/", "into/tool": "750 small", "new": "755/", "new/folder": "755/", "new/folder/empty": "644 ",
	}
	want.isAt(t, to)

	changeEnded(t, r.Call(t, "ssh_undo", mcptest.Args{"host": "b", "id": changeID(t, replacing)}), "applied")
	want["private"] = "600 old"
	want.isAt(t, to)
	filesTree{}.isAt(t, r.Home)
}

func TestCopyATreeBetweenHosts(t *testing.T) {
	t.Parallel()
	r := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{})
	tree := filesTree{
		"bin": "755/", "bin/run": "755 #!/bin/sh\n", "empty": "700/", "out": "-> /etc/passwd", "zero": "644 ", "large": "600 " + filesNoise(4, 2<<20),
	}
	for _, name := range r.a.awkwardNames() {
		tree[name] = "640 " + name
	}
	from, to := r.a.folder(t, tree), r.b.folder(t, nil)+"/tree"
	for _, twin := range []string{"bin/twin", "twin"} {
		fixtures.Must(t, os.Link(from+"/bin/run", from+"/"+twin))
		tree[twin] = tree["bin/run"]
	}
	sent := copyVerified(t, r.copy(t, copyPaths(from, to))).Tree.Sent
	tree.isAt(t, to)
	filesSame(t, "the repeat", fmt.Sprint(copyVerified(t, r.copy(t, copyPaths(from, to))).Tree), fmt.Sprintf("{0 %d 0}", sent))

	filesTree{"zero": "644 new", "debug.log": "644 left out"}.put(t, from)
	fixtures.Must(t, os.Remove(from+"/large"))
	merged := r.copy(t, copyPaths(from, to), mcptest.Args{"exclude": "*.log", "delete": true})
	copyVerified(t, merged, "Replaced: zero", "Deleted: large")
	want := maps.Clone(tree)
	want["zero"] = "644 new"
	delete(want, "large")
	want.isAt(t, to)
	changeEnded(t, r.Call(t, "ssh_undo", mcptest.Args{"host": "b", "id": changeID(t, merged)}), "applied")
	tree.isAt(t, to)

	filesTree{"bin/unreadable": "000 x"}.put(t, from)
	r.copy(t, copyPaths(from, to)).Failed(t, "a:"+from, "bin/unreadable could not be read")
	fixtures.Eventually(t, "the stage to go", func() bool { return len(filesStages(t, to)) == 0 })
	tree.isAt(t, to)
	r.copy(t, mcptest.Args{"from_path": from, "to_command": "cat"}).Failed(t, "use tar in from_command")
}

func TestCopyWithALocalEnd(t *testing.T) {
	t.Parallel()
	local := filesTree{"tree/file": "644 mine\n", "old": "600 old"}.make(t)
	r := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{}, "SSH_MCP_LOCAL_ROOTS="+local)
	remote, fromHere, toHere := r.b.folder(t, nil), mcptest.Args{"from_host": ""}, mcptest.Args{"from_host": "b", "to_host": ""}

	copyVerified(t, r.copy(t, copyPaths(local+"/tree", remote), fromHere))
	filesSame(t, "the path", copyVerified(t, r.copy(t, copyPaths(remote+"/file", local), toHere)).Path, local+"/file")
	filesSame(t, "the output", copyVerified(t, r.copy(t, mcptest.Args{"from_path": local + "/file", "to_command": "tr a-z A-Z"}, fromHere)).To.Stdout, "MINE\n")
	dump := func(command, path string) mcptest.Result {
		return r.copy(t, mcptest.Args{"from_command": command, "to_path": path}, toHere)
	}
	copyEnded(t, dump("echo half; exit 3", local+"/new/dump").Failed(t, "Nothing was written"), "exited 3", "")
	copyEnded(t, dump("touch ran", local).Failed(t, "has no name"), "not_run", "")
	replacing := dump("echo whole", local+"/old")
	copyVerified(t, replacing)
	want := filesTree{"tree": "755/", "tree/file": "644 mine\n", "file": "644 mine\n", "old": "600 whole\n"}
	want.isAt(t, local)
	changeEnded(t, r.Call(t, "ssh_undo", mcptest.Args{"id": changeID(t, replacing)}), "applied")
	want["old"] = "600 old"
	want.isAt(t, local)

	outside := filesTree{"file": "644 x"}.make(t)
	dump("touch ran", outside+"/dump").Failed(t, "SSH_MCP_LOCAL_ROOTS")
	r.copy(t, mcptest.Args{"from_path": outside + "/file", "to_command": "touch ran"}, fromHere).Failed(t, "SSH_MCP_LOCAL_ROOTS")
	r.copy(t, copyPaths(outside, remote), fromHere).Failed(t, "SSH_MCP_LOCAL_ROOTS")
	r.copy(t, copyPaths(remote, outside), toHere).Failed(t, "SSH_MCP_LOCAL_ROOTS")
	filesSame(t, "that a refused command ran", fixtures.Exists(r.b.Account.Path("ran")), false)
}

func TestCopyWithinAHostOfTwoSessions(t *testing.T) {
	t.Parallel()
	two := fixtures.HostOptions{Server: fixtures.ServerOptions{Config: []string{"MaxSessions 2"}}}
	r := newCopyRig(t, two, fixtures.HostOptions{}, "SSH_MCP_MAX_POOL_SIZE=1")
	tree, within := filesTree{"sub": "755/", "sub/large": "644 " + filesNoise(5, 3<<20)}, mcptest.Args{"to_host": "a"}
	from, to := r.a.folder(t, tree), r.a.folder(t, nil)
	var calls []*mcptest.Pending
	for _, args := range []mcptest.Args{
		copyPaths(from, to+"/tree"), copyPaths(from+"/sub/large", to+"/file"), copyCommands("cat "+from+"/sub/large", "cat >"+to+"/piped"),
	} {
		calls = append(calls, r.Go("ssh_copy", copyArgs(args, within)))
	}
	for _, call := range calls {
		copyVerified(t, call.Wait(t))
	}
	filesTree{"tree": "700/", "tree/sub": "755/", "tree/sub/large": tree["sub/large"], "file": tree["sub/large"], "piped": tree["sub/large"]}.isAt(t, to)

	fixtures.Must(t, os.Symlink(from, to+"/link"))
	for _, pair := range [][2]string{{from, from + "/sub/new"}, {from + "/sub", from}, {from, to + "/link"}, {from + "/sub/large", from + "/sub"}} {
		r.copy(t, copyPaths(pair[0], pair[1]), within, mcptest.Args{"delete": true}).Failed(t, "one holds the other")
	}
	tree.isAt(t, from)

	// The stop of a command that reads nothing needs a third session, or that of the source.
	gate := fixtures.NewGate(t)
	stuck := r.Go("ssh_copy", copyArgs(copyCommands("yes", gate.Command()), within))
	gate.Await(t)
	stuck.Cancel()
	fixtures.Eventually(t, "the command to be stopped", func() bool { return !gate.Occupied() })
}

func TestCopyObeysEachEndsRules(t *testing.T) {
	t.Parallel()
	profiles := fixtures.Dir(t) + "/profiles.json"
	fixtures.WriteFile(t, profiles, `{"profiles": {}}`, 0o644)
	r := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{}, "SSH_PROFILES_FILE="+profiles)
	from := r.a.folder(t, filesTree{"open": "644 open", "secret": "644 secret", "deep/guarded": "644 theirs"})
	to := r.b.folder(t, filesTree{"deep/guarded": "644 mine"})
	fixtures.Must(t, os.Symlink(to+"/deep/guarded", to+"/open"))
	fixtures.WriteFile(t, profiles, strings.NewReplacer("FROM", from, "TO", to).Replace(`{"profiles": {
		"a": {"host": "a", "readOnly": true, "pathSecurity": {"deniedPaths": ["FROM/secret"]}},
		"b": {"host": "b", "commandWhitelist": ["^wc "], "pathSecurity": {"deniedPaths": ["TO/deep/guarded"]}}}}`), 0o644)
	untouched := policySnapshot(t, from, to)

	r.copy(t, copyPaths(from, to)).Failed(t, "Path validation failed", "secret")
	r.copy(t, copyPaths(from, to), mcptest.Args{"exclude": "secret"}).Failed(t, "Path validation failed", "guarded")
	r.copy(t, copyPaths(from+"/open", to)).Failed(t, "Path validation failed")
	r.copy(t, mcptest.Args{"from_path": from + "/secret", "to_command": "wc -c"}).Failed(t, "Path validation failed")
	r.copy(t, mcptest.Args{"from_path": from + "/open", "to_command": "sh"}).Failed(t, "commandWhitelist")
	r.copy(t, copyCommands("id", "wc -c")).Failed(t, "readOnly")
	r.copy(t, copyPaths(to+"/deep", from), mcptest.Args{"from_host": "b", "to_host": "a"}).Failed(t, "readOnly")
	r.copy(t, copyPaths(from+"/open", to+"/new"), mcptest.Args{"to_sudo": true}).Failed(t, "SSH_MCP_SUDO")
	filesSame(t, "the files", policySnapshot(t, from, to), untouched)

	copyVerified(t, r.copy(t, copyPaths(from, to), mcptest.Args{"exclude": []string{"secret", "guarded"}}))
	filesTree{"open": "644 open", "deep": "755/", "deep/guarded": "644 mine"}.isAt(t, to)
}

func TestCopyRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	r := newCopyRig(t, fixtures.HostOptions{}, fixtures.HostOptions{Account: fixtures.AccountOptions{SFTPOnly: true}})
	for want, args := range map[string]mcptest.Args{
		"give from_host, to_host or both":        {"from_host": "", "to_host": "", "from_path": "x", "to_path": "y"},
		"give one of from_path and from_command": {"from_path": "x", "from_command": "true", "to_path": "y"},
		"give one of to_path and to_command":     {"from_path": "x"},
		"no command runs on this machine":        {"from_path": "x", "to_host": " ", "to_command": "true"},
		"need from_host":                         {"from_host": "", "from_path": "x", "from_sudo": true, "to_path": "y"},
		"do not go with a command":               {"from_command": "true", "to_path": "y", "delete": true},
		"to_command: the command is empty":       {"from_path": "x", "to_command": " "},
		"SFTP, which cannot stream":              {"from_command": "touch ran", "to_path": "y"},
		"to_command cannot be used":              {"from_command": "touch ran", "to_command": "cat"},
	} {
		r.copy(t, args).Failed(t, want)
	}
	filesSame(t, "that the source ran", fixtures.Exists(r.a.Account.Path("ran")), false)
}
