package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

// These are commands that meet the change itself: its folders, its files or its processes.

// onOtherDisk returns a folder that no rename leads from into the store.
func (r *filesRig) onOtherDisk(t testing.TB, tree filesTree) string {
	t.Helper()
	dir := fixtures.SmallDisk(t, 1<<20) + "/dir"
	tree.put(t, dir)
	r.own(t, dir)
	return dir
}

func TestApplyRollsBackWhateverItsCommandsDoToTheFolder(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	before := filesTree{"conf": "600 old", "gone": "600 old"}
	for name, folder := range map[string]func(testing.TB, filesTree) string{"one disk": r.folder, "two disks": r.onOtherDisk} {
		t.Run(name, func(t *testing.T) {
			change := func(command string, undo bool) (string, mcptest.Result) {
				dir := folder(t, before)
				files := append(newContent(dir+"/conf", "new"), mcptest.Args{"path": dir + "/gone", "delete": true})
				return dir, r.apply(t, mcptest.Args{"files": files, "check": "cd " + dir + "; " + command + "; false", "undo": undo})
			}
			for _, command := range []string{"rm -rf .ssh-mcp-*", "rm -rf .ssh-mcp-* conf", "chmod -R a+rX .", "echo more >gone"} {
				dir, result := change(command, true)
				changeEnded(t, result, "rolled_back")
				before.isAt(t, dir)
			}
			dir, result := change("rm -rf .ssh-mcp-*", false)
			if name == "one disk" {
				changeEnded(t, result, "rolled_back")
				before.isAt(t, dir)
				return
			}
			changeEnded(t, result, "rollback_failed", "has been removed")
			filesTree{"conf": "600 new"}.isAt(t, dir)
		})
	}
	dir := r.folder(t, filesTree{"app/conf": "644 old"})
	for _, name := range []string{"conf", "made"} {
		changeEnded(t, r.apply(t, mcptest.Args{
			"files": newContent(dir+"/app/"+name, "new"), "activate": "cd " + dir + "; mv app away; false", "rollback": "cd " + dir + "; mv away app",
		}), "rollback_failed", "some are NEW")
	}
	args := mcptest.Args{"files": newContent(dir+"/sub/a", "new"), "check": "touch " + dir + "/sub/theirs; false"}
	changeEnded(t, r.apply(t, args), "rolled_back", dir+"/sub stays")
}

func TestApplyShowsItsCommandsNothingOfItsOwn(t *testing.T) {
	t.Parallel()
	r, git := newFilesRig(t, filesGNU), fixtures.Program(t, "git")
	tree := filesTree{"secret": "600 bad", ".gitignore": "644 secret"}
	dir := r.folder(t, tree)
	changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/secret", "good"), "check": "! grep -r bad " + dir}), "applied")
	for name, folder := range map[string]func(testing.TB, filesTree) string{"one disk": r.folder, "two disks": r.onOtherDisk} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, tree)
			check := fmt.Sprintf("cd %s && %s init -q 2>/dev/null && %[2]s add -A && %[2]s ls-files; false", dir, git)
			got := changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/secret", "good"), "check": check}), "rolled_back")
			filesSame(t, "what git took", got.Output, ".gitignore")
		})
	}
}

func TestApplyIsNoProcessThatItsCommandsFind(t *testing.T) {
	t.Parallel()
	visible := filesKind{name: "visible", env: []string{"SSH_MCP_VISIBLE_HOSTS=*"}}
	onFilesKinds(t, []filesKind{filesGNU, changesAsRoot, visible}, func(t *testing.T, r *filesRig) {
		dir, name := r.folder(t, nil), fmt.Sprint("service", r.Server.Port, "d")
		changeEnded(t, r.apply(t, mcptest.Args{
			"files": newContent(dir+"/"+name, "new"), "activate": ": start " + name, "verify": "! pgrep -f '[s]" + name[1:] + "'",
		}), "applied")
		if r.sudo {
			mcptest.Contains(t, strings.Join(strings.Fields(r.Account.SudoLog(t)), " "), "start "+name, dir+"/"+name)
		}
		changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/a", "new"), "verify": "trap '' TERM; kill 0"}), "applied")
	})
}

func TestApplyKeepsItsLockFresh(t *testing.T) {
	t.Parallel()
	r, gate := newFilesRig(t, filesGNU), fixtures.NewGate(t)
	dir := r.folder(t, nil)
	pending := r.client.Go("ssh_apply", r.args(mcptest.Args{"files": newContent(dir+"/a", "new"), "check": gate.Command(), "timeout": 200_000}))
	gate.Await(t)
	claims := filesStages(t, dir)
	if len(claims) != 1 {
		t.Fatalf("want only the lock in the folder, got %q", claims)
	}
	fixtures.Must(t, os.Chtimes(claims[0], time.Time{}, transferLongAgo))
	fixtures.Eventually(t, "the lock to be renewed", func() bool { return filesStat(t, claims[0]).Mtim.Sec != transferLongAgo.Unix() })
	r.another(t, "SSH_MCP_FILES=sftp").call(t, "ssh_write_file", mcptest.Args{"path": dir + "/a", "content": "x", "timeout": 4000}).Failed(t, "lock")
	gate.Open()
	changeEnded(t, pending.Wait(t), "applied")
}

func TestChangesInPlaceGetPastAReadOnlyMode(t *testing.T) {
	t.Parallel()
	r, tree := newFilesRig(t, filesGNU), filesTree{"a": "644 old"}
	dir := r.folder(t, tree)
	file := mcptest.Args{"path": dir + "/a", "content": "new", "in_place": true, "mode": "444"}
	changeEnded(t, r.apply(t, mcptest.Args{"files": []mcptest.Args{file}, "check": "false"}), "rolled_back")
	tree.isAt(t, dir)
	changeEnded(t, r.undo(t, changeID(t, r.call(t, "ssh_write_file", file))), "applied")
	tree.isAt(t, dir)
}

// signalChange sends a signal to the processes of the account's newest change.
func (r *filesRig) signalChange(t *testing.T, signal syscall.Signal) {
	t.Helper()
	states, _ := filepath.Glob(r.Account.Path(".ssh-mcp/changes/*/*.state"))
	pid, err := strconv.Atoi(strings.Fields(fixtures.ReadFile(t, states[len(states)-1]))[0])
	fixtures.Must(t, err)
	fixtures.Must(t, syscall.Kill(-pid, signal))
}

func TestUnfinishedChangeThatKeptNothingCanBeForgotten(t *testing.T) {
	t.Parallel()
	r, gate := newFilesRig(t, filesGNU), fixtures.NewGate(t)
	dir := r.folder(t, filesTree{"a": "600 old"})
	pending := r.client.Go("ssh_apply", r.args(mcptest.Args{"files": newContent(dir+"/a", "new"), "check": gate.Command(), "undo": false}))
	gate.Await(t)
	r.signalChange(t, syscall.SIGKILL)
	id := changeEnded(t, pending.Wait(t), "unknown", "unfinished").ID
	stages := filepath.Dir(r.stored()[0]) + "/" + id + ".stage*"
	changeEnded(t, r.undo(t, id), "not_run", stages)
	r.client.Exec(t, "cat "+stages+"/backup/*").Prints(t, "old")
	changeEnded(t, r.undo(t, id, "force"), "unchanged", "forgotten")
	if left := r.stored(); len(left) > 0 {
		t.Errorf("the store still has %q", left)
	}
}
