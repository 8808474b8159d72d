package main_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

func TestApplyPreviewsAppliesAndIsUndone(t *testing.T) {
	t.Parallel()
	onFilesKinds(t, changeKinds, func(t *testing.T, r *filesRig) {
		m, ran := r.mixedChange(t), newTrace(t)
		conf := m.dir + "/conf"
		args := mcptest.Args{
			"files": m.files, "check": ran.add("check", conf), "activate": ran.add("activate", conf), "verify": ran.add("verify", conf),
			"dry_run": true,
		}
		diff := []string{"-old\n+new\n", " a=1\n-b=2\n+b=3\n", "-#!/bin/sh\n", "/mode: mode 644 -> 600", "-behind\n+through\n", "it is binary"}
		keptNothing(t, r.apply(t, args))
		mcptest.Lacks(t, changeEnded(t, r.apply(t, args), "dry_run", diff...).Diff, "/same")
		m.before.isAt(t, m.dir)
		ran.is(t)

		args["dry_run"] = false
		applied := changeEnded(t, r.apply(t, args), "applied", diff...)
		m.after.isAt(t, m.dir)
		args["files"] = slices.DeleteFunc(m.files, func(file mcptest.Args) bool { return file["edits"] != nil })
		keptNothing(t, r.apply(t, args))
		changeEnded(t, r.apply(t, args), "unchanged")
		ran.is(t, "check new", "activate new", "verify new")
		changeEnded(t, r.apply(t, mcptest.Args{"id": applied.ID}), "applied")

		other := r.another(t)
		changeEnded(t, other.undo(t, applied.ID, "dry_run"), "dry_run", "-new\n+old\n", "then runs: echo activate")
		m.after.isAt(t, m.dir)
		undone := changeEnded(t, other.undo(t, applied.ID), "applied")
		m.before.isAt(t, m.dir)
		changeEnded(t, other.undo(t, applied.ID), "unchanged")
		changeEnded(t, r.undo(t, undone.ID), "applied")
		m.after.isAt(t, m.dir)
		ran.is(t, "check new", "activate new", "verify new", "activate old", "activate new")
	})
}

func TestApplyRollsBackEachStepThatFails(t *testing.T) {
	t.Parallel()
	onFilesKinds(t, changeKinds, func(t *testing.T, r *filesRig) {
		for _, c := range []struct {
			step     string
			rollback bool
			ran      []string
		}{
			{"check", true, nil},
			{"activate", false, []string{"check new", "activate old"}},
			{"activate", true, []string{"check new", "rollback old"}},
			{"verify", false, []string{"check new", "activate new", "activate old"}},
		} {
			m, ran := r.mixedChange(t), newTrace(t)
			conf := m.dir + "/conf"
			inode := filesStat(t, conf).Ino
			// A failure that waited for either deadline would outlast the call.
			args := mcptest.Args{"files": m.files, "verify_within": 3_600_000, "confirm_login": true, "confirm_within": 3_600_000}
			for _, step := range []string{"check", "activate", "verify"} {
				args[step] = ran.add(step, conf)
			}
			args[c.step] = fmt.Sprintf("if grep -q new %s; then echo out; echo it broke >&2; exit 7; fi; %s", conf, args[c.step])
			if c.step == "verify" {
				args["verify_within"] = 1000
			}
			if c.rollback {
				args["rollback"] = ran.add("rollback", conf)
			}
			got := changeEnded(t, r.apply(t, args), "rolled_back", c.step, "it broke")
			if got.Step != c.step || got.ExitCode == nil || *got.ExitCode != 7 || got.Output != "out\nit broke" {
				t.Errorf("the failure of %s is told as %+v", c.step, got)
			}
			m.before.isAt(t, m.dir)
			if ran.is(t, c.ran...); filesStat(t, conf).Ino != inode {
				t.Error("the old file itself did not come back")
			}
			changeEnded(t, r.apply(t, mcptest.Args{"id": got.ID}), "rolled_back", c.step, "it broke")
			changeEnded(t, r.undo(t, got.ID), "not_run", "nothing to undo")
		}
	})
}

func TestApplyNeverClaimsARollbackThatFailed(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	dir := r.folder(t, filesTree{"sub/conf": "644 old"})
	files := newContent(dir+"/sub/conf", "new")
	got := changeEnded(t, r.apply(t, mcptest.Args{"files": files, "activate": "false", "rollback": "echo stuck; exit 3"}),
		"rollback_failed", "The files were restored, but rollback failed with exit code 3")
	if got.RollbackOutput != "stuck" {
		t.Errorf("the rollback's output is %q", got.RollbackOutput)
	}
	filesTree{"sub": "755/", "sub/conf": "644 old"}.isAt(t, dir)

	got = changeEnded(t, r.apply(t, mcptest.Args{"files": files, "check": "chmod 555 " + dir + "/sub; false"}),
		"rollback_failed", "some are NEW")
	fixtures.Must(t, os.Chmod(dir+"/sub", 0o755))
	changeEnded(t, r.undo(t, got.ID), "applied")
	if content := fixtures.ReadFile(t, dir+"/sub/conf"); content != "old" {
		t.Errorf("after the undo the file holds %q", content)
	}
}

func TestApplyRepeatsVerifyAndStopsOneThatHangs(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	dir, tries := r.folder(t, filesTree{"conf": "644 old"}), newTrace(t)
	third := fmt.Sprintf("echo try >>%s; [ $(wc -l <%[1]s) -ge 3 ]", tries)
	changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/conf", "new"), "verify": third, "verify_within": 50_000}), "applied")
	tries.is(t, "try", "try", "try")

	gate := fixtures.NewGate(t)
	changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/conf", "newer"), "verify": gate.Command(), "verify_within": 1000}),
		"rolled_back", "verify did not end within verify_within")
	filesTree{"conf": "644 new"}.isAt(t, dir)
	fixtures.Eventually(t, "the command and its watcher to end", func() bool { return !gate.Occupied() })
}

func TestApplyLeavesRunningWhatActivateStarted(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	dir, gate := r.folder(t, nil), fixtures.NewGate(t)
	changeEnded(t, r.apply(t, mcptest.Args{"activate": "(" + gate.Command() + "; touch " + dir + "/lived) &", "rollback": "true"}), "applied")
	gate.Await(t)
	r.client.KillMasters(t)
	gate.Open()
	fixtures.Eventually(t, "the service to go on", func() bool { return fixtures.Exists(dir + "/lived") })
}

func TestApplyWithOnlyCommands(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	ran := newTrace(t)
	args := mcptest.Args{"activate": ran.add("on", "/dev/null")}
	r.apply(t, args).Failed(t, "give rollback")
	args["rollback"] = ran.add("off", "/dev/null")
	applied := changeEnded(t, r.apply(t, args), "applied")
	undone := changeEnded(t, r.undo(t, applied.ID), "applied")
	changeEnded(t, r.undo(t, applied.ID), "not_run", "undone before")
	changeEnded(t, r.undo(t, undone.ID), "applied")
	args["verify"], args["verify_within"] = "false", 1
	changeEnded(t, r.apply(t, args), "rolled_back")
	ran.is(t, "on", "off", "on", "on", "off")
}

func TestApplyThatOutlastsItsCallIsAwaitedByID(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	dir, gate := r.folder(t, filesTree{"conf": "644 old"}), fixtures.NewGate(t)
	r.call(t, "ssh_stat", mcptest.Args{"path": dir}).OK(t)
	args := mcptest.Args{"files": newContent(dir+"/conf", "new"), "activate": gate.Command(), "timeout": 4000}
	running := changeEnded(t, r.apply(t, args), "running", "Call ssh_apply with id")
	gate.Await(t)
	r.client.Close(t)
	r = r.another(t)
	changeEnded(t, r.undo(t, running.ID), "not_run", "still running")
	changeEnded(t, r.apply(t, mcptest.Args{"id": running.ID, "timeout": 1000}), "running", "step activate")
	waiting := r.client.Go("ssh_apply", r.args(mcptest.Args{"id": running.ID}))
	gate.Open()
	changeEnded(t, waiting.Wait(t), "applied")
	filesTree{"conf": "644 new"}.settles(t, dir)
	fixtures.Eventually(t, "no watcher to be left", func() bool { return len(fixtures.Running(running.ID)) == 0 })
}

func TestApplyMakesOtherWritersWaitTheirTurn(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	dir, gate := r.folder(t, filesTree{"conf": "644 a=1 b=1 c=1", "link": "-> conf"}), fixtures.NewGate(t)
	edit := func(path, key string) []mcptest.Args {
		return []mcptest.Args{{"path": dir + path, "edits": []mcptest.Args{{"old_string": key + "=1", "new_string": key + "=2"}}}}
	}
	first := r.client.Go("ssh_apply", r.args(mcptest.Args{"files": edit("/conf", "a"), "check": gate.Command() + "; false"}))
	gate.Await(t)
	other := r.another(t)
	second := other.client.Go("ssh_apply", r.args(mcptest.Args{"files": edit("/link", "b")}))
	third := other.client.Go("ssh_edit_file", r.args(mcptest.Args{"path": dir + "/conf", "old_string": "c=1", "new_string": "c=2"}))
	time.Sleep(time.Second)
	if second.Done() || third.Done() {
		t.Error("a writer did not wait")
	}
	gate.Open()
	changeEnded(t, first.Wait(t), "rolled_back")
	mcptest.Lacks(t, changeEnded(t, second.Wait(t), "applied").Diff, "a=2")
	third.Wait(t).OK(t)
	filesTree{"conf": "644 a=1 b=2 c=2", "link": "-> conf"}.isAt(t, dir)
}

func TestApplyTakesNamesAndContentAsText(t *testing.T) {
	t.Parallel()
	onFilesKinds(t, changeKinds[:2], func(t *testing.T, r *filesRig) {
		before, after := filesTree{}, filesTree{}
		for i, name := range r.awkwardNames() {
			before[name], after[name] = "644 old "+name, fmt.Sprintf("644 %d\x00\x1e%%s\\ %s\n\n", i, name)
		}
		dir := r.folder(t, before)
		var files []mcptest.Args
		for name, content := range after {
			files = append(files, mcptest.Args{"path": dir + "/" + name, "content": content[4:]})
		}
		changeEnded(t, r.apply(t, mcptest.Args{"files": files, "check": "false"}), "rolled_back")
		before.isAt(t, dir)
		id := changeID(t, r.apply(t, mcptest.Args{"files": files}))
		after.isAt(t, dir)
		changeEnded(t, r.undo(t, id), "applied")
		before.isAt(t, dir)
	})
}

func TestApplyRestoresOwners(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, changesAsRoot)
	dir := r.folder(t, filesTree{"kept": "640 old", "given": "600 old", "only": "600 old"})
	fixtures.Must(t, os.Chown(dir+"/kept", 11, 12))
	owners := func(want string) {
		t.Helper()
		var got []string
		for _, name := range []string{"kept", "given", "only"} {
			stat := filesStat(t, dir+"/"+name)
			got = append(got, fmt.Sprintf("%d:%d", stat.Uid, stat.Gid))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the owners are %s, want %s", got, want)
		}
	}
	args := mcptest.Args{"check": "false", "files": []mcptest.Args{
		{"path": dir + "/kept", "content": "new"}, {"path": dir + "/given", "content": "new", "owner": "21:22"},
		{"path": dir + "/only", "owner": "31"},
	}}
	changeEnded(t, r.apply(t, args), "rolled_back")
	owners("11:12 0:0 0:0")
	args["check"] = "true"
	id := changeID(t, r.apply(t, args))
	owners("11:12 21:22 31:0")
	changeEnded(t, r.apply(t, args), "unchanged")
	changeEnded(t, r.undo(t, id), "applied")
	owners("11:12 0:0 0:0")
}

func TestApplyRefusesBadInputAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	tree := filesTree{"a": "644 old", "link": "-> a", "b": "644 old", "sub": "755/", "shut": "555/", "twin": "644 old"}
	dir, ran := r.folder(t, tree), newTrace(t)
	fixtures.Must(t, os.Link(dir+"/twin", fixtures.Dir(t)+"/twin"))
	for cause, bad := range map[string]mcptest.Args{
		"the same file":  {"path": dir + "/link", "content": "x"},
		"give one of":    {"path": dir + "/b", "content": "x", "delete": true},
		"directory":      {"path": dir + "/sub", "content": "x"},
		"old_string":     {"path": dir + "/b", "edits": []mcptest.Args{{"old_string": "absent", "new_string": "x"}}},
		"does not exist": {"path": dir + "/none", "mode": "600"},
		"no such file":   {"path": dir + "/b", "local_path": dir + "/none"},
		"denied":         {"path": dir + "/shut/new", "content": "x"},
		"in_place":       {"path": dir + "/twin", "content": "x"},
		"nobody-at-all":  {"path": dir + "/b", "content": "x", "owner": "nobody-at-all"},
	} {
		result := r.apply(t, mcptest.Args{"files": append(newContent(dir+"/a", "new"), bad), "activate": ran.add("ran", "/dev/null")})
		keptNothing(t, result.Failed(t, cause))
		tree.settles(t, dir)
	}
	ran.is(t)
	r.apply(t, nil).Failed(t, "give files or commands")
	r.apply(t, mcptest.Args{"id": "../../etc"}).Failed(t, "is no change_id")
	changeEnded(t, r.apply(t, mcptest.Args{"id": "1798541206123-a1b2"}), "unknown", "no change 1798541206123-a1b2 is kept")
	changeEnded(t, r.another(t, "SSH_MCP_FILES=sftp").apply(t, mcptest.Args{"files": newContent(dir+"/a", "new")}), "not_run", "SFTP")

	inPlace := mcptest.Args{"files": []mcptest.Args{{"path": dir + "/twin", "content": "new", "in_place": true}}, "check": "false"}
	changeEnded(t, r.apply(t, inPlace), "rolled_back")
	delete(inPlace, "check")
	changeEnded(t, r.undo(t, changeID(t, r.apply(t, inPlace))), "applied")
	if tree.isAt(t, dir); filesStat(t, dir+"/twin").Nlink != 2 {
		t.Error("the hard link was broken")
	}
}

func TestApplyIsJudgedWholeBeforeItStarts(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	tree := filesTree{"open": "755/", "open/a": "644 old", "open/link": "-> ../closed", "closed": "644 old"}
	dir := r.folder(t, tree)
	r = r.another(t, "SSH_MCP_COMMAND_BLACKLIST=forbidden", allowingOnly(t, dir+"/open"))
	for _, step := range []string{"check", "activate", "verify", "rollback"} {
		changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/open/a", "new"), step: "echo forbidden"}), "not_run", "forbidden")
	}
	for _, name := range []string{"/closed", "/open/link"} {
		files := append(newContent(dir+"/open/a", "new"), newContent(dir+name, "new")...)
		changeEnded(t, r.apply(t, mcptest.Args{"files": files}), "not_run", "closed")
	}
	tree.isAt(t, dir)
}

func TestApplyRunsInAWorkspace(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	dir, ran := r.folder(t, filesTree{"conf": "644 old"}), newTrace(t)
	r.call(t, "ssh_workspace", mcptest.Args{
		"action": "open", "name": "app", "cwd": dir, "env": mcptest.Args{"A": "it's"}, "setup": "B=set",
	}).OK(t)
	id := changeID(t, r.apply(t, mcptest.Args{"host": "app", "files": newContent("conf", "new"), "activate": ran.add("$A$B.", "conf")}))
	changeEnded(t, r.undo(t, id), "applied")
	ran.is(t, "it'sset. new", ". old")
}

func conformChanges(t *testing.T, r platformRig) {
	m, ran := newMixedChange(t, func(tree filesTree) string { return r.newFolder(t, tree) }), newTrace(t)
	conf := m.dir + "/conf"
	args := mcptest.Args{"files": m.files, "activate": ran.add("activate", conf), "verify": "echo slow; sleep 500", "verify_within": 1000}
	changeEnded(t, r.call(t, "ssh_apply", args), "rolled_back", "verify did not end", "slow")
	m.before.isAt(t, m.dir)
	args["verify"], args["confirm_login"], args["confirm_within"] = "", true, 120_000
	id := changeID(t, r.call(t, "ssh_apply", args).OK(t, "a new login worked"))
	m.after.isAt(t, m.dir)
	changeEnded(t, r.call(t, "ssh_apply", mcptest.Args{"id": id}), "applied")

	written := changeID(t, r.call(t, "ssh_write_file", mcptest.Args{"path": conf, "content": "more\n", "append": true}))
	deleted := changeID(t, r.call(t, "ssh_delete", mcptest.Args{"path": m.dir + "/edited"}))
	local := filesTree{"deep/large": "644 small", "added/file": "644 x"}.make(t)
	uploaded := changeID(t, r.call(t, "ssh_upload", filesPaths(local, m.dir+"/sub")))
	r.call(t, "ssh_undo", nil).OK(t, id, written, deleted, uploaded)
	for _, id := range []string{uploaded, deleted, written, id} {
		changeEnded(t, r.call(t, "ssh_undo", mcptest.Args{"id": id}), "applied")
	}
	m.before.isAt(t, m.dir)
	ran.is(t, "activate new", "activate old", "activate new", "activate old")
}
