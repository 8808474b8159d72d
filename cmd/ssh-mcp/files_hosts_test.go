package main_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

func filesOn(name string, server fixtures.ServerOptions) filesKind {
	return filesKind{name: name, host: fixtures.HostOptions{Server: server, Account: fixtures.AccountOptions{Shell: "dash"}}}
}

// filesHashedBy is a host whose only hash program is the given script.
func filesHashedBy(name, script string) filesKind {
	return filesOn(name, fixtures.ServerOptions{Without: []string{"openssl", "shasum"}, Programs: map[string]string{"sha256sum": "#!/bin/sh\n" + script + "\n"}})
}

// filesEveryWrite makes each kind of call that verifies, over old files. check gets the path that holds a new one.
func filesEveryWrite(t *testing.T, r *filesRig, more mcptest.Args, check func(t *testing.T, result mcptest.Result, target string)) {
	t.Helper()
	old := filesTree{"small": "644 old", "large": "644 old", "tree/file": "644 older"}
	fresh := filesTree{"small": "644 new", "large": "644 new" + filesNoise(7, 1<<20), "tree/file": "644 new"}
	for _, w := range r.ways() {
		for name, target := range map[string]string{"small": "small", "large": "large", "tree": "tree/file"} {
			t.Run(w.tool+" "+name, func(t *testing.T) {
				t.Parallel()
				to := w.destination(t, old)
				check(t, w.send(t, w.source(t, fresh)+"/"+name, to+"/"+name, more), to+"/"+target)
			})
		}
	}
	t.Run("write", func(t *testing.T) {
		t.Parallel()
		args := mcptest.Args{"path": r.folder(t, old) + "/small", "content": "new"}
		maps.Copy(args, more)
		check(t, r.call(t, "ssh_write_file", args), fmt.Sprint(args["path"]))
	})
}

func TestFilesThatCannotBeHashedAreDelivered(t *testing.T) {
	t.Parallel()
	reasons := map[string]string{"no tool": "none of sha256sum", "broken tool": "no answer", "slow tool": "timed out"}
	onFilesKinds(t, []filesKind{
		filesOn("no tool", fixtures.ServerOptions{Without: []string{"openssl", "shasum", "sha256sum"}}),
		filesHashedBy("broken tool", "echo cannot run; exit 1"),
		filesHashedBy("slow tool", "exec sleep 600"),
	}, func(t *testing.T, r *filesRig) {
		more := mcptest.Args{}
		if r.name == "slow tool" {
			r.call(t, "ssh_stat", mcptest.Args{"path": "/"}).OK(t)
			more["timeout"] = 3000
		}
		filesEveryWrite(t, r, more, func(t *testing.T, result mcptest.Result, target string) {
			mcptest.Contains(t, filesLanded(t, result, "unavailable").Reason, reasons[r.name])
			filesSame(t, "the target", fixtures.ReadFile(t, target)[:3], "new")
		})
		t.Run("edit", func(t *testing.T) {
			t.Parallel()
			args := mcptest.Args{"path": r.folder(t, filesTree{"file": "644 old"}) + "/file", "old_string": "old", "new_string": "new"}
			maps.Copy(args, more)
			r.call(t, "ssh_edit_file", args).OK(t, "+new", "not verified")
		})
	})
}

func TestFilesThatMismatchReplaceNothing(t *testing.T) {
	t.Parallel()
	lying := filesHashedBy("shell", `busybox sha256sum "$@" | sed 's/^......../00000000/'`)
	bySFTP := lying
	bySFTP.name, bySFTP.env = "sftp", filesBySFTP.env
	onFilesKinds(t, []filesKind{lying, bySFTP}, func(t *testing.T, r *filesRig) {
		filesEveryWrite(t, r, nil, func(t *testing.T, result mcptest.Result, target string) {
			entry := mcptest.Decode[filesOutcome](t, result.Failed(t, "SHA-256 differs")).Files[0]
			filesSame(t, "the entry", fmt.Sprint(entry.Verified, " ", entry.Written), "mismatched false")
			filesSame(t, "the target", fixtures.ReadFile(t, target)[:3], "old")
			filesSame(t, "the stages left", len(filesStages(t, filepath.Dir(target))), 0)
		})
	})
}

func TestTransferVerifiesALogThatGrows(t *testing.T) {
	t.Parallel()
	// The log grows at the worst moment: just as the host goes to hash it.
	growing := filesHashedBy("shell", `for f in /proc/$$/fd/0 "$@"; do [ -f "$f" ] && echo more >>"$f"; done; exec busybox sha256sum "$@"`)
	bySFTP := growing
	bySFTP.name, bySFTP.env = "sftp", filesBySFTP.env
	onFilesKinds(t, []filesKind{growing, bySFTP}, func(t *testing.T, r *filesRig) {
		remote, local := r.folder(t, filesTree{"logs/app.log": "644 first\n"}), fixtures.Dir(t)
		filesLanded(t, r.download(t, remote+"/logs/app.log", local), "verified")
		filesLanded(t, r.download(t, remote+"/logs", local+"/logs"), "verified")
		if whole, copied := fixtures.ReadFile(t, remote+"/logs/app.log"), fixtures.ReadFile(t, local+"/logs/app.log"); whole == copied || !strings.HasPrefix(whole, copied) {
			t.Errorf("the log has %q, and its copy %q", whole, copied)
		}
	})
}

func TestFilesOnSpareHosts(t *testing.T) {
	t.Parallel()
	oneSession := filesOn("one session", fixtures.ServerOptions{Config: []string{"MaxSessions 1"}})
	oneBySFTP, alone, visible := oneSession, filesSFTPOnly, filesGNU
	oneBySFTP.name, oneBySFTP.env = "one session by sftp", filesBySFTP.env
	alone.name, alone.env = "no multiplexing", []string{"SSH_MCP_MULTIPLEX=0"}
	visible.name, visible.env, visible.host.Account.Shell = "visible under fish", []string{"SSH_MCP_VISIBLE_HOSTS=*"}, "fish"
	onFilesKinds(t, []filesKind{
		oneSession, oneBySFTP, alone, visible,
		filesOn("no tar", fixtures.ServerOptions{Without: []string{"tar"}}),
		filesOn("no stat", fixtures.ServerOptions{Without: []string{"stat"}}),
		filesOn("only openssl", fixtures.ServerOptions{Without: []string{"sha256sum", "shasum"}}),
	}, func(t *testing.T, r *filesRig) {
		tree := filesTree{"large": "644 " + filesNoise(8, 1<<20+1), `odd\name`: "644 x"}
		remote, back := r.folder(t, nil), fixtures.Dir(t)
		filesLanded(t, r.upload(t, tree.make(t), remote), r.verdict())
		filesLanded(t, r.download(t, remote, back), r.verdict())
		filesLanded(t, r.upload(t, back+"/large", remote), r.verdict())
		tree.isAt(t, back)
		tree.isAt(t, remote)
	})
}

func TestTransferLargeFileGoesBySFTPOrElseAsAStream(t *testing.T) {
	t.Parallel()
	tree := filesTree{"file": "644 " + filesNoise(10, 8<<20+1)}
	noisy := filesOn("noisy rc", fixtures.ServerOptions{})
	noisy.host.Account = fixtures.AccountOptions{RC: "echo Welcome\n"}
	blind := filesOn("sftp that fails", fixtures.ServerOptions{NoSFTP: true, Config: []string{"Subsystem sftp internal-sftp -P open"}})
	onFilesKinds(t, []filesKind{
		filesGNU, noisy, blind,
		filesOn("no sftp", fixtures.ServerOptions{NoSFTP: true}),
		filesOn("one session", fixtures.ServerOptions{Config: []string{"MaxSessions 1"}}),
	}, func(t *testing.T, r *filesRig) {
		for _, w := range r.ways() {
			to := w.destination(t, nil)
			filesLanded(t, w.send(t, w.source(t, tree)+"/file", to), "verified")
			tree.isAt(t, to)
		}
		// The rootless server logs each session as its forced command.
		if r.name == filesGNU.name && fixtures.Sandboxed() {
			fixtures.Eventually(t, "two SFTP sessions in the log", func() bool { return strings.Count(r.Server.Log(), "subsystem 'sftp'") == 2 })
		}
	})
}

func TestFilesSayWhySFTPCannotServe(t *testing.T) {
	t.Parallel()
	absent, noisy := filesOn("Subsystem sftp", fixtures.ServerOptions{NoSFTP: true}), filesOn("start-up file", fixtures.ServerOptions{})
	noisy.host.Account = fixtures.AccountOptions{RC: "echo Welcome\n"}
	absent.env, noisy.env = filesBySFTP.env, filesBySFTP.env
	onFilesKinds(t, []filesKind{absent, noisy}, func(t *testing.T, r *filesRig) {
		r.call(t, "ssh_read_file", mcptest.Args{"path": "/etc/passwd"}).Failed(t, "SSH_MCP_FILES", r.name)
		r.call(t, "ssh_read_file", mcptest.Args{"path": "/etc/passwd", "sudo": true}).Failed(t, "SFTP, which has no sudo")
	})
}

func TestFilesKeepACLsAndRefuseMountPoints(t *testing.T) {
	t.Parallel()
	dir := fixtures.SmallDisk(t, 1<<20)
	filesTree{"acl": "600 old", "mounted": "644 hidden", "real": "666 old", "volume": "777/"}.put(t, dir)
	r := newFilesRig(t, filesOn("", fixtures.ServerOptions{Setup: fmt.Sprintf("mount --bind %s/real %[1]s/mounted; mount -t tmpfs tmpfs %[1]s/volume", dir)}))
	r.own(t, dir)
	fixtures.Output(t, exec.Command(fixtures.Program(t, "setfacl"), "-m", "u:1234:rw", dir+"/acl"))
	acl := func() string {
		return fixtures.Output(t, exec.Command(fixtures.Program(t, "getfacl"), "-p", dir+"/acl"))
	}
	before := acl()
	r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/acl", "content": "new"}).OK(t)
	filesSame(t, "the ACL after a write", acl(), before)
	r.upload(t, filesTree{"acl": "644 newer"}.make(t), dir).OK(t, "1 file sent")
	filesSame(t, "the ACL after an upload", acl(), before)

	args := mcptest.Args{"path": dir + "/mounted", "old_string": "old", "new_string": "new"}
	r.call(t, "ssh_edit_file", args).Failed(t, "mount point", "in_place: true")
	args["in_place"] = true
	r.call(t, "ssh_edit_file", args).OK(t)
	filesSame(t, "the mounted file", fixtures.ReadFile(t, dir+"/real"), "new")
	r.upload(t, filesTree{"volume/file": "644 x"}.make(t), dir).Failed(t, "another file system")
}

func TestTransferRefusesWhatItCannotSee(t *testing.T) {
	t.Parallel()
	fixtures.NeedSandbox(t, fixtures.NeedsAccount)
	onFilesKinds(t, []filesKind{filesGNU, filesSFTPOnly, filesBusyBox}, func(t *testing.T, r *filesRig) {
		remote, local := r.folder(t, filesTree{"fine": "644 x", "it's shut é/file": "644 x", "secret": "000 x", "others": "666 old"}), filesTree{"mine": "644 x"}.make(t)
		fixtures.Must(t, os.Chmod(remote+"/it's shut é", 0))
		fixtures.Must(t, os.Chown(remote+"/others", 1234, 1234))
		r.download(t, remote, local, mcptest.Args{"delete": true}).Failed(t, "it's shut é cannot be read", "exclude")
		r.download(t, remote, local, mcptest.Args{"delete": true, "exclude": "it?s*"}).Failed(t, "secret", "Permission denied")
		filesTree{"mine": "644 x"}.isAt(t, local)
		r.download(t, remote, local, mcptest.Args{"exclude": []string{"it?s*", "secret"}}).OK(t, "2 files sent")
		r.upload(t, local+"/mine", remote+"/it's shut é/file", mcptest.Args{"overwrite": false}).Failed(t, "Permission denied")
		r.upload(t, filesTree{"fine": "644 new", "others": "644 newer"}.make(t), remote).Failed(t, "only root", "others")
		filesSame(t, "the files", fixtures.ReadFile(t, remote+"/fine")+fixtures.ReadFile(t, remote+"/others"), "xold")
	})
}

func TestTransferAppliesModeAndOwnerToATree(t *testing.T) {
	t.Parallel()
	onFilesKinds(t, []filesKind{filesSudo, filesSFTPOnly}, func(t *testing.T, r *filesRig) {
		tree := filesTree{"same": "644 same", "sub/new": "755 new"}
		remote := r.folder(t, filesTree{"same": "644 same", "extra": "644 x"})
		entry := filesLanded(t, r.upload(t, tree.make(t), remote, mcptest.Args{"mode": "640", "owner": "1234:4321"}), r.verdict())
		filesTree{"same": "640 same", "sub": "750/", "sub/new": "640 new", "extra": "644 x"}.isAt(t, remote)
		if !r.sudo {
			mcptest.Contains(t, entry.Reason, "owner was not applied")
			return
		}
		for name, uid := range map[string]uint32{"same": 1234, "sub": 1234, "sub/new": 1234, "extra": 0} {
			filesSame(t, "the owner of "+name, filesStat(t, remote+"/"+name).Uid, uid)
		}
	})
}

func TestFilesBadInputNeverConnects(t *testing.T) {
	t.Parallel()
	r, local := newFilesRig(t, filesGNU), fixtures.Dir(t)
	for _, bad := range []struct {
		tool, says string
		args       mcptest.Args
	}{
		{"ssh_write_file", "neither octal", mcptest.Args{"path": "f", "content": "", "mode": "644; touch x"}},
		{"ssh_write_file", "neither octal", mcptest.Args{"path": "f", "content": "", "mode": "999"}},
		{"ssh_write_file", "user or user:group", mcptest.Args{"path": "f", "content": "", "owner": "$(id)"}},
		{"ssh_write_file", "give content", mcptest.Args{"path": "f"}},
		{"ssh_write_file", "files[1]: content is not base64", mcptest.Args{"files": []mcptest.Args{{"path": "f", "content": ""}, {"path": "g", "content": "?", "binary": true}}}},
		{"ssh_write_file", "64 hex digits", mcptest.Args{"path": "f", "content": "", "expected_sha256": "abc"}},
		{"ssh_edit_file", "give new_string", mcptest.Args{"path": "f", "old_string": "a"}},
		{"ssh_edit_file", "must hold %s", mcptest.Args{"path": "f", "old_string": "a", "new_string": "b", "validate": "nginx -t"}},
		{"ssh_read_file", "not both", mcptest.Args{"path": "f", "offset": 2, "byte_offset": 2}},
		{"ssh_delete", "give path", mcptest.Args{"path": " "}},
		{"ssh_find", "must be a size", mcptest.Args{"path": ".", "minsize": "1k -delete"}},
		{"ssh_ls", "holds a slash", mcptest.Args{"path": ".", "pattern": "sub/*"}},
		{"ssh_upload", "user or user:group", filesPaths(local, "x", mcptest.Args{"owner": "-R"})},
		{"ssh_upload", "no such file", filesPaths(local+"/none", "x")},
		{"ssh_download", "not a valid pattern", filesPaths(local, "x", mcptest.Args{"exclude": "[a"})},
	} {
		r.call(t, bad.tool, bad.args).Failed(t, bad.says)
	}
	filesSame(t, "the connections", r.Server.Connections(), 0)
}
