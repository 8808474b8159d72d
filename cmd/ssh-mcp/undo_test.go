package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

func TestUndoTakesBackEachToolAndItself(t *testing.T) {
	t.Parallel()
	onFilesKinds(t, changeKinds, func(t *testing.T, r *filesRig) {
		before := filesTree{"file": "640 old\n", "link": "-> file", "empty": "750/"}
		large := fixtures.WriteFile(t, fixtures.Dir(t)+"/large", filesNoise(3, 2<<20), 0o644)
		other := r.another(t)
		for _, c := range []struct {
			tool string
			args mcptest.Args
		}{
			{"ssh_write_file", mcptest.Args{"path": "@/link", "content": "new", "mode": "600"}},
			{"ssh_write_file", mcptest.Args{"path": "@/a/b/new", "content": "new"}},
			{"ssh_write_file", mcptest.Args{"path": "@/file", "content": "new", "in_place": true}},
			{"ssh_write_file", mcptest.Args{"path": "@/file", "content": "more\n", "append": true, "verify": false}},
			{"ssh_write_file", mcptest.Args{"files": []any{
				mcptest.Args{"path": "@/file", "content": "1"}, mcptest.Args{"path": "@/new", "content": "2"},
				mcptest.Args{"path": "@/link", "content": "3", "append": true},
			}}},
			{"ssh_edit_file", mcptest.Args{"path": "@/file", "old_string": "old", "new_string": "new"}},
			{"ssh_delete", mcptest.Args{"path": "@/file"}},
			{"ssh_delete", mcptest.Args{"path": "@/link"}},
			{"ssh_delete", mcptest.Args{"path": "@/empty"}},
			{"ssh_upload", mcptest.Args{"remote_path": "@/file", "local_path": large}},
		} {
			dir := r.folder(t, before)
			args := policyRewrite("", c.args, func(_, text string) string { return strings.Replace(text, "@", dir, 1) }).(mcptest.Args)
			id := changeID(t, r.call(t, c.tool, args))
			after := filesSnapshot(t, dir)
			undone := changeEnded(t, other.undo(t, id), "applied")
			before.isAt(t, dir)
			changeEnded(t, r.undo(t, undone.ID), "applied")
			if after.isAt(t, dir); t.Failed() {
				t.Fatalf("with %s %v", c.tool, c.args)
			}
		}
	})
}

func TestUndoTakesBackTransfers(t *testing.T) {
	t.Parallel()
	onFilesKinds(t, changeKinds, func(t *testing.T, r *filesRig) {
		source := filesTree{
			"same": "644 same", "changed": "644 new", "sub/new": "644 new", "tool": "755 x", "link": "-> changed",
			"was-folder": "644 file", "was-file/inner": "644 inner", "was-link": "644 file",
		}
		before := filesTree{
			"same": "644 same", "changed": "640 old", "tool": "644 x", "link": "-> same", "was-folder": "755/", "was-folder/a": "600 a",
			"was-file": "644 old", "was-link": "-> same", "gone": "750/", "gone/deep": "755/", "gone/deep/hot fix": "600 precious",
		}
		r.bothWays(t, func(t *testing.T, w transferWay) {
			from := w.source(t, source)
			for _, paths := range [][2]string{{"", ""}, {"", "/made/on/the/way"}, {"/changed", "/changed"}, {"/changed", "/made/file"}} {
				to := w.destination(t, before)
				id := changeID(t, w.send(t, from+paths[0], to+paths[1], mcptest.Args{"delete": paths[0] == ""}))
				after := filesSnapshot(t, to)
				changeEnded(t, r.undo(t, id, "dry_run"), "dry_run")
				after.isAt(t, to)
				undone := changeEnded(t, r.another(t).undo(t, id), "applied")
				before.isAt(t, to)
				changeEnded(t, r.undo(t, undone.ID), "applied")
				after.isAt(t, to)
			}
		})
	})
}

func TestUndoRefusesWhatHasChangedSince(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	r.bothWays(t, func(t *testing.T, w transferWay) {
		for cause, meddle := range map[string]func(path string) error{
			"has other content":         func(path string) error { return os.WriteFile(path, []byte("NEW"), 0) },
			"has been removed":          os.Remove,
			"has another mode or owner": func(path string) error { return os.Chmod(path, 0o600) },
		} {
			before := filesTree{"a": "644 old", "b": "644 old"}
			to := w.destination(t, before)
			id := changeID(t, w.send(t, w.source(t, filesTree{"a": "644 new", "b": "644 new"}), to))
			fixtures.Must(t, meddle(to+"/b"))
			meddled := filesSnapshot(t, to)
			changeEnded(t, r.undo(t, id), "not_run", to+`/b" `+cause, "force")
			meddled.isAt(t, to)
			forced := changeEnded(t, r.undo(t, id, "force"), "applied", "Forced")
			before.isAt(t, to)
			changeEnded(t, r.undo(t, forced.ID), "applied")
			meddled.isAt(t, to)
		}
	})
	dir := r.folder(t, filesTree{"log": "644 one\n"})
	id := changeID(t, r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/log", "content": "two\n", "append": true}))
	r.client.Exec(t, "echo three >>"+dir+"/log").OK(t)
	changeEnded(t, r.undo(t, id), "not_run", "has other content")

	id = changeID(t, r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/made/ours", "content": "x"}))
	r.client.Exec(t, "umask 22; printf y >"+dir+"/made/theirs").OK(t)
	changeEnded(t, r.undo(t, id), "applied", "stays")
	filesTree{"log": "644 one\ntwo\nthree\n", "made": "755/", "made/theirs": "644 y"}.isAt(t, dir)
}

func TestUndoListsRecentChanges(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	r.call(t, "ssh_undo", nil).OK(t, "No changes are kept")
	dir, local := r.folder(t, nil), fixtures.Dir(t)
	written := changeID(t, r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/a", "content": "x"}))
	fetched := changeID(t, r.download(t, dir+"/a", local+"/a"))
	failed := changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/a", "y"), "check": "false"}), "rolled_back").ID
	undone := changeID(t, r.undo(t, written))
	got := fmt.Sprint(mcptest.Decode[changeOutcome](t, r.call(t, "ssh_undo", nil).OK(t, written, dir+"/a")).Changes)
	want := fmt.Sprintf("[{%s ssh_undo  %s [%s/a]} {%s  rolled_back  []} {%s ssh_download   [%s/a]} {%[2]s ssh_write_file   [%[3]s/a]}]",
		undone, written, dir, failed, fetched, local)
	if got != want {
		t.Errorf("the list is\n%s, want\n%s", got, want)
	}
	mcptest.Lacks(t, r.client.Call(t, "ssh_undo", nil).OK(t, fetched).Text, written)
	changeEnded(t, r.client.Call(t, "ssh_undo", mcptest.Args{"id": fetched}), "applied")
	filesTree{}.isAt(t, local)
}

func TestUndoCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	for r, undo := range map[*filesRig]bool{r: false, r.another(t, "SSH_MCP_UNDO=off"): true} {
		dir, local := r.folder(t, filesTree{"a": "600 secret"}), filesTree{"a": "600 secret", "b": "600 secret"}.make(t)
		for _, c := range []struct {
			tool string
			args mcptest.Args
		}{
			{"ssh_edit_file", mcptest.Args{"path": dir + "/a", "old_string": "secret", "new_string": "secret 1"}},
			{"ssh_write_file", mcptest.Args{"path": dir + "/a", "content": "secret 2"}},
			{"ssh_download", filesPaths(local+"/a", dir+"/a")},
			{"ssh_apply", mcptest.Args{"files": newContent(dir+"/a", "secret 3"), "activate": "echo secret"}},
			{"ssh_upload", filesPaths(local, dir)},
			{"ssh_delete", mcptest.Args{"path": dir + "/a"}},
		} {
			c.args["undo"] = undo
			if result := r.call(t, c.tool, c.args).OK(t); c.tool == "ssh_apply" {
				changeEnded(t, r.undo(t, changeID(t, result)), "not_run", "no old content was kept")
			} else {
				keptNothing(t, result)
			}
		}
		args := mcptest.Args{"files": newContent(dir+"/b", "secret 4"), "check": "echo secret; false", "undo": undo}
		changeEnded(t, r.apply(t, args), "rolled_back", "Output of check:\nsecret")
		filesTree{"b": "600 secret"}.isAt(t, dir)
	}
	for _, home := range []string{r.Account.Path(".ssh-mcp"), r.client.Home} {
		mcptest.Lacks(t, fmt.Sprint(filesSnapshot(t, home)), "secret")
	}
}

func TestChangesThatCannotBeKeptSucceedAndSaySo(t *testing.T) {
	t.Parallel()
	unkept := func(t *testing.T, result mcptest.Result, why string) {
		t.Helper()
		keptNothing(t, result.OK(t, "cannot be undone", why))
	}
	t.Run("size", func(t *testing.T) {
		t.Parallel()
		r := newFilesRig(t, filesGNU)
		dir, local := r.folder(t, filesTree{"a": "644 ", "b": "644 ", "tree/c": "644 ", "d": "644 "}), filesTree{"c": "644 "}.make(t)
		for _, name := range []string{dir + "/a", dir + "/b", dir + "/tree/c", dir + "/d", local + "/c"} {
			fixtures.Must(t, os.Truncate(name, 64<<20+1))
		}
		unkept(t, r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/a", "content": "x"}), "64 MiB")
		unkept(t, r.call(t, "ssh_delete", mcptest.Args{"path": dir + "/b"}), "64 MiB")
		unkept(t, r.download(t, dir+"/a", local+"/c"), "64 MiB")
		unkept(t, r.upload(t, local, dir+"/tree"), "64 MiB")
		changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/d", "x")}), "applied", "cannot be undone", "64 MiB")
		filesTree{"a": "644 x", "tree": "755/", "tree/c": "644 x", "d": "644 x"}.isAt(t, dir)
	})
	t.Run("sftp", func(t *testing.T) {
		t.Parallel()
		r := newFilesRig(t, filesBySFTP)
		dir := r.folder(t, filesTree{"a": "644 old"})
		unkept(t, r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/a", "content": "x"}), "SFTP")
		id := changeID(t, r.download(t, dir+"/a", fixtures.Dir(t)+"/a"))
		unkept(t, r.upload(t, filesTree{"b": "644 x"}.make(t), dir), "SFTP")
		unkept(t, r.call(t, "ssh_delete", mcptest.Args{"path": dir + "/a"}), "SFTP")
		changeEnded(t, r.undo(t, id), "applied")
	})
	t.Run("full", func(t *testing.T) {
		t.Parallel()
		r, disk := newFilesRig(t, filesGNU), fixtures.SmallDisk(t, 64<<10)
		fixtures.Must(t, os.Symlink(disk, r.Account.Path(".ssh-mcp")))
		_ = os.WriteFile(disk+"/filler", make([]byte, 1<<20), 0o600)
		dir := r.folder(t, filesTree{"a": "644 old", "b": "644 old", "c": "644 old"})
		unkept(t, r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/a", "content": "x"}), "full disk")
		unkept(t, r.call(t, "ssh_delete", mcptest.Args{"path": dir + "/b"}), "full disk")
		unkept(t, r.upload(t, filesTree{"c": "644 x"}.make(t), dir), "full disk")
		changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/a", "y"), "check": "false"}), "rolled_back")
		changeEnded(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/c", "y")}), "applied", "cannot be undone")
		filesTree{"a": "644 x", "c": "644 y"}.isAt(t, dir)
	})
}

func TestStoreDropsChangesPastItsLimits(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	dir := r.folder(t, filesTree{"a": "644 old"})
	write := func(size int) string {
		t.Helper()
		fixtures.Must(t, os.Truncate(dir+"/a", int64(size)))
		return changeID(t, r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/a", "content": "x"}))
	}
	write(1)
	store := filepath.Dir(r.stored()[0])
	plant := func(age time.Duration) string {
		return fixtures.WriteFile(t, fmt.Sprintf("%s/%d-abcd.change", store, time.Now().Add(-age).UnixMilli()), "", 0o644)
	}
	expired, recent := plant(7*24*time.Hour+time.Minute), plant(6*24*time.Hour)
	if write(1); fixtures.Exists(expired) || !fixtures.Exists(recent) {
		t.Errorf("by age, the store kept %q", r.stored())
	}
	for i := range 200 {
		plant(time.Duration(i+1) * time.Minute)
	}
	last := write(1)
	if records, _ := filepath.Glob(store + "/*.change"); len(records) > 200 || fixtures.Exists(recent) {
		t.Errorf("the store kept %d changes", len(records))
	}
	changeEnded(t, r.undo(t, last, "dry_run"), "unchanged")

	// Zeros would be copied as a hole, which takes no room.
	filler := plant(time.Hour * 24)
	fixtures.WriteFile(t, strings.TrimSuffix(filler, "change")+"old", strings.Repeat("x", 200<<20), 0o644)
	if last = write(1 << 20); fixtures.Exists(filler) {
		t.Error("the store is over 200 MiB")
	}
	changeEnded(t, r.undo(t, last), "applied")
}

func TestOldContentIsAsPrivateAsItWas(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, changesAsRoot)
	dir := r.folder(t, filesTree{"a": "644 only its folder is shut"})
	id := changeID(t, r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/a", "content": "x"}))
	asLogin := func(command string) int { return r.SSH(t, command).ExitCode }
	r.client.Exec(t, "cat /var/lib/ssh-mcp/changes/*/"+id+".old", r.args(nil)).OK(t, "only its folder is shut")
	if asLogin("ls /var/lib/ssh-mcp/changes") == 0 || asLogin("mv /var/lib/ssh-mcp/changes /var/lib/ssh-mcp/x") == 0 || len(r.stored()) > 0 {
		t.Error("root's records are within the login's reach")
	}
	changeEnded(t, r.client.Call(t, "ssh_undo", mcptest.Args{"host": fixtures.Alias, "id": id}), "not_run", "Give the sudo")

	own := r.Account.WriteFile(t, "own", "old", 0o644)
	r.client.Call(t, "ssh_write_file", mcptest.Args{"host": fixtures.Alias, "path": own, "content": "x"}).OK(t, "change_id")
	r.download(t, own, fixtures.WriteFile(t, fixtures.Dir(t)+"/a", "old", 0o644)).OK(t, "change_id")
	for _, store := range []string{r.Account.Path(".ssh-mcp/changes"), r.client.Home + "/.local/state/ssh-mcp/changes"} {
		if mode := filesStat(t, store).Mode & 0o777; mode != 0o700 {
			t.Errorf("%s has the mode %o", store, mode)
		}
	}

	service := fixtures.NewAccount(t, fixtures.AccountOptions{})
	as := mcptest.Args{"sudo": false, "sudo_user": service.Name, "files": newContent(service.WriteFile(t, "a", "old", 0o600), "new")}
	as["id"] = changeID(t, r.apply(t, as))
	delete(as, "files")
	changeEnded(t, r.call(t, "ssh_undo", as), "applied")
	filesSame(t, "the service's file", fixtures.ReadFile(t, service.Path("a")), "old")
}

func TestUndoIsBoundByPolicy(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	dir, local := r.folder(t, filesTree{"open/a": "644 old", "closed": "644 old"}), fixtures.Dir(t)
	closed := changeID(t, r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/closed", "content": "new"}))
	open := changeID(t, r.apply(t, mcptest.Args{"files": newContent(dir+"/open/a", "new"), "activate": "echo forbidden"}))
	fetched := changeID(t, r.download(t, dir+"/closed", local+"/a"))
	after := filesSnapshot(t, dir)

	ruled := r.another(t, allowingOnly(t, dir+"/open"), "SSH_MCP_LOCAL_ROOTS="+fixtures.Dir(t))
	mcptest.Lacks(t, ruled.undo(t, closed, "dry_run").Failed(t, "Path validation failed").Text, "+old")
	ruled.undo(t, closed, "force").Failed(t, "Path validation failed")
	ruled.undo(t, fetched).Failed(t, "SSH_MCP_LOCAL_ROOTS")
	mcptest.Lacks(t, ruled.call(t, "ssh_undo", nil).OK(t, open, "Path rules hide 2 changes").Text, closed)
	r.another(t, "SSH_MCP_COMMAND_BLACKLIST=forbidden").undo(t, open).Failed(t, "SSH_MCP_COMMAND_BLACKLIST")
	after.isAt(t, dir)

	// The copy of a denied file is denied too.
	denying := r.another(t, policyProfiles(t, `"pathSecurity": {"deniedPaths": ["`+dir+`/closed"]}`))
	denying.call(t, "ssh_read_file", mcptest.Args{"path": filepath.Dir(r.stored()[0]) + "/" + closed + ".old"}).Failed(t, "Path validation failed")
	changeEnded(t, ruled.undo(t, open), "applied")
}

// The sample is what format 1 holds of an apply that replaced one file and made another in a new folder, with a line
// for each field and @ for the folder.
func TestUndoReadsFormatOne(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	dir := r.folder(t, filesTree{"conf": "640 old\n"})
	files := append(newContent(dir+"/conf", "new\n"), newContent(dir+"/sub/made", "new\n")...)
	id := changeID(t, r.apply(t, mcptest.Args{"files": files, "activate": "true"}))
	record := filepath.Dir(r.stored()[0]) + "/" + id + ".change"
	fill := strings.NewReplacer("\n", "\x00", "@", dir, "OWNER", fmt.Sprintf("%d:%d", r.uid(), r.gid()))
	sample := fill.Replace(fixtures.ReadFile(t, "testdata/change-format-1.txt"))
	filesSame(t, "the record", fixtures.ReadFile(t, record), sample)

	for content, cause := range map[string]string{"2" + sample[1:]: `format "2"`, sample[:len(sample)-3]: "damaged"} {
		fixtures.Must(t, os.WriteFile(record, []byte(content), 0o600))
		changeEnded(t, r.undo(t, id), "not_run", cause)
	}
	fixtures.Must(t, os.WriteFile(record, []byte(sample), 0o600))
	changeEnded(t, r.undo(t, id), "applied")
	filesTree{"conf": "640 old\n"}.isAt(t, dir)
}
