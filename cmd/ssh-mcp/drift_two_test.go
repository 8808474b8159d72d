package main_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
	"ssh-mcp/openssh/files"
)

type driftAnswer struct {
	Verdict  string
	Tie      bool
	Unread   []struct{ Hosts []string }
	Versions []struct{ On []string }
	OutputID string `json:"output_id"`
}

// wantDrift fails the test unless a result has this verdict, and just these lines.
func wantDrift(t *testing.T, result mcptest.Result, verdict string, lines ...string) {
	t.Helper()
	if want := strings.Join(lines, "\n"); result.Text != want {
		t.Errorf("got:\n%s\nwant:\n%s", result.Text, want)
	}
	if got := mcptest.Decode[driftAnswer](t, result.OK(t)).Verdict; got != verdict {
		t.Errorf("the verdict is %s, want %s", got, verdict)
	}
}

func driftSums(before, after string) string {
	return fmt.Sprintf("%d -> %d bytes, sha256 %.12s -> %.12s", len(before), len(after), files.SumOf([]byte(before)), files.SumOf([]byte(after)))
}

// conformDrift compares two trees that differ in every way, and a tree of awkward names with its copy on this machine.
func conformDrift(t *testing.T, r platformRig) {
	driftOfTrees(t, &filesRig{Host: r.Host, client: r.Client})
	tree := filesTree{"new\nline": "644 x", `back\slash`: "644 y", "link": "-> no\nwhere"}
	for _, name := range filesAwkwardNames {
		tree[name] = "644 " + name
	}
	remote, local := r.newFolder(t, tree), r.newFolder(t, tree)
	r.call(t, "ssh_diff", mcptest.Args{"path": remote, "local_path": local}).OK(t, "Same: a directory")
	fixtures.WriteFile(t, local+"/new\nline", "z", 0o644)
	r.call(t, "ssh_diff", mcptest.Args{"path": remote, "local_path": local}).OK(t, `content: "new\nline"`, "-x\n", "+z\n")
	r.call(t, "ssh_diff", mcptest.Args{"path": remote + "/new\nline", "other_path": remote + "/none"}).OK(t, "\nabsent")
}

// placeDrift compares what only the place's own user, or its container, can see.
func placeDrift(t *testing.T, r placeRig) {
	r.exec(t, "umask 077; mkdir ~/left ~/right; echo a >~/left/conf; echo b >~/right/conf").Prints(t, "")
	r.call(t, "ssh_diff", mcptest.Args{"path": "~/left", "other_path": "~/right"}).OK(t, "content: conf\n@@ -1 +1 @@\n-a\n+b")
	r.call(t, "ssh_diff", mcptest.Args{"host": "", "hosts": fixtures.Alias, "path": "~/left/conf"}).OK(t, "a file of 2 bytes, 600 "+r.user)
}

func driftOfTrees(t *testing.T, r *filesRig) {
	both := filesTree{"same": "644 same\n", "sub": "755/", "sub/same": "600 ", "here": "-> same"}
	a := filesTree{
		"sub/conf": "644 a\nb\nc\nd\ne\n", "gone": "755/", "gone/deep": "644 x", "lost": "644 x", "m1": "644 x", "m2": "644 x",
		"turned": "755/", "turned/in": "644 x", "link": "-> m1", "bin": "644 \x00a",
	}
	b := filesTree{
		"sub/conf": "644 a\nb\nC\nd\ne\n", "new, odd": "644 x", "m1": "600 x", "m2": "600 x",
		"turned": "644 x", "link": "-> m2", "bin": "644 \x00b",
	}
	maps.Copy(a, both)
	maps.Copy(b, both)
	first, second := r.folder(t, a), r.folder(t, b)
	lines := []string{
		"--- box:" + first, "+++ box:" + second, "content " + driftSums("\x00a", "\x00b") + " (no diff: binary): bin", "missing: gone/, lost",
		"link m1 -> m2: link", "mode 644 -> 600: m1, m2", `extra: "new, odd"`, "type dir -> file: turned",
		"content: sub/conf", "@@ -2,3 +2,3 @@", " b", "-c", "+C", " d",
	}
	wantDrift(t, r.call(t, "ssh_diff", mcptest.Args{"path": first, "other_path": second}), "different", lines...)
	lines[1] = "+++ " + second
	if r.sftp {
		lines[4] = "not checked (SFTP cannot read a link's text): link"
	}
	wantDrift(t, r.call(t, "ssh_diff", mcptest.Args{"path": first, "local_path": second}), "different", lines...)
	wantDrift(t, r.call(t, "ssh_diff", mcptest.Args{"path": second, "local_path": second}), "same", "Same: a directory of 11 items, 700")
}

func TestDriftOfTwo(t *testing.T) {
	t.Parallel()
	unhashed := filesOn("no hasher", fixtures.ServerOptions{Without: []string{"openssl", "shasum", "sha256sum"}})
	onFilesKinds(t, []filesKind{filesGNU, filesSFTPOnly, filesBySFTP, filesSudo, unhashed}, func(t *testing.T, r *filesRig) {
		driftOfTrees(t, r)
		folder := r.folder(t, filesTree{"file": "644 a\n", "link": "-> file", "broken": "-> none", "dir": "755/"})
		diff := func(a, b string) mcptest.Result {
			return r.call(t, "ssh_diff", mcptest.Args{"path": folder + "/" + a, "other_path": folder + "/" + b})
		}
		diff("file", "file").OK(t, "Same: a file of 2 bytes, 644 ")
		diff("file", "none").OK(t, "none\nabsent")
		diff("none/below", "file").OK(t, "file\npresent: a file of 2 bytes")
		diff("file", "dir").OK(t, "type file -> dir")
		diff("file", "broken").OK(t, "type file -> symlink")
		mcptest.Lacks(t, diff("file", "link").OK(t, "link (none) -> ").Text, "@@", "type")
		diff("none", "nor").Failed(t, "neither box:"+folder+"/none nor")
	})
}

func TestDriftNeverTakesTheUnreadForSameOrAbsent(t *testing.T) {
	t.Parallel()
	onFilesKinds(t, []filesKind{filesGNU, filesSFTPOnly}, func(t *testing.T, r *filesRig) {
		tree := filesTree{"secret": "644 one\n", "shut": "755/", "shut/in": "644 x", "dim": "755/", "dim/in": "644 x"}
		open, closed := r.folder(t, tree), r.folder(t, tree)
		chmod := func(name string, mode os.FileMode) {
			fixtures.Must(t, os.Chmod(closed+"/"+name, mode))
			t.Cleanup(func() { _ = os.Chmod(closed+"/"+name, 0o755) })
		}
		chmod("secret", 0)
		chmod("shut", 0)
		diff := func(a, b string) mcptest.Result {
			return r.call(t, "ssh_diff", mcptest.Args{"path": a, "other_path": b})
		}
		wantDrift(t, diff(open, closed), "different", "--- box:"+open, "+++ box:"+closed,
			"not checked (Permission denied): secret, shut/", "mode 644 -> 000: secret", "mode 755 -> 000: shut/")
		same := diff(closed, closed).OK(t, "Same as far as checked", "not checked (Permission denied): secret, shut/")
		if verdict := mcptest.Decode[driftAnswer](t, same).Verdict; verdict != "unknown" {
			t.Errorf("the verdict is %s", verdict)
		}
		for _, name := range []string{"/secret", "/shut", "/shut/in"} {
			diff(open+name, closed+name).Failed(t, closed+name+": Permission denied")
		}
		chmod("dim", 0o444)
		mcptest.Lacks(t, diff(open, closed).OK(t).Text, "missing")
		mcptest.Lacks(t, diff(closed, open).OK(t).Text, "extra")

		fixtures.Must(t, syscall.Mkfifo(open+"/pipe", 0o644))
		diff(open+"/pipe", open+"/pipe").OK(t, "not checked (a FIFO")
		if r.unhashed {
			fixtures.Must(t, os.Truncate(open+"/secret", files.MaxWhole+1))
			diff(open+"/secret", open+"/secret").OK(t, "Same as far as checked", "over the limit")
			diff(open+"/secret", open+"/dim/in").OK(t, "content 16777217 -> 1 bytes (no diff: not read)")
		}
	})
}

func TestDriftShowsWhatTheEyeWouldMiss(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	large, key := strings.Repeat("line\n", 300_000), fixtures.ReadFile(t, r.Account.Key.Path)
	for name, test := range map[string]struct{ before, after, want string }{
		"line endings":  {"a\nb\n", "a\r\nb\r\n", "content line endings LF -> CRLF"},
		"and a change":  {"a\r\nb\r\n", "a\nc\n", "content line endings CRLF -> LF\n@@ -1,2 +1,2 @@\n a\n-b\n+c"},
		"one ending":    {"a\nb\n", "a\nb\r\n", "@@ -1,2 +1,2 @@\n a\n-b\n+b\\r"},
		"last newline":  {"a\n", "a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file"},
		"Latin-1":       {"caf\xe9\n", "caf\xe8\n", "@@ -1 +1 @@\n-caf\\xe9\n+caf\\xe8"},
		"invisible":     {"é b\n", "\ufeffé\u00a0b\x1b\n", "@@ -1 +1 @@\n-é b\n+\\ufeffé\\u00a0b\\x1b"},
		"empty":         {"", "a\n", "@@ -0,0 +1 @@\n+a"},
		"far apart":     {"1\n2\n3\n4\n5\n6\n7\n8\n", "0\n1\n2\n3\n4\n5\n6\n8\n", "@@ -1 +1,2 @@\n+0\n 1\n@@ -6,3 +7,2 @@\n 6\n-7\n 8"},
		"large":         {large, large + "x", "content " + driftSums(large, large+"x") + " (no diff: over 1 MiB)"},
		"a private key": {key, "x", "content " + driftSums(key, "x") + " (no diff: a private key)"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := r.folder(t, filesTree{"a": "644 " + test.before, "b": "644 " + test.after})
			wantDrift(t, r.call(t, "ssh_diff", mcptest.Args{"path": folder + "/a", "other_path": folder + "/b"}), "different",
				"--- box:"+folder+"/a", "+++ box:"+folder+"/b", test.want)
		})
	}
	t.Run("a file whose size is no guide", func(t *testing.T) {
		local := fixtures.WriteFile(t, fixtures.Dir(t)+"/ostype", "Other\n", 0o444)
		r.call(t, "ssh_diff", mcptest.Args{"path": "/proc/sys/kernel/ostype", "local_path": local}).OK(t, "-Linux\n+Other")
	})
	t.Run("a long diff hides no other", func(t *testing.T) {
		a, b := filesTree{"a": "644 " + large[:500_000], "z": "644 old\n"}, filesTree{"a": "644 ", "z": "644 new\n"}
		for i := range 205 {
			a[fmt.Sprint("zz", i)], b[fmt.Sprint("zz", i)] = "644 1\n", "644 2\n"
		}
		result := r.call(t, "ssh_diff", mcptest.Args{"path": r.folder(t, a), "other_path": r.folder(t, b)}).
			OK(t, "-line\n[cut]\n", "-old\n+new", "no diff: over the limit of a call")
		mcptest.Contains(t, string(result.Structured), `-old\n+new`)
		r.client.Call(t, "ssh_output", mcptest.Args{"id": mcptest.Decode[driftAnswer](t, result).OutputID}).OK(t, "@@ -1,100000 ")
	})
	t.Run("arguments", func(t *testing.T) {
		for _, more := range []mcptest.Args{{}, {"other_path": "b", "local_path": "c"}, {"host": "", "hosts": "box", "other_host": "box"}} {
			more["path"] = "a"
			r.call(t, "ssh_diff", more).Failed(t, "give one thing to compare with")
		}
		r.call(t, "ssh_diff", mcptest.Args{"path": " ", "other_path": "b"}).Failed(t, "give path")
	})
}

func TestDriftBetweenTwoLogins(t *testing.T) {
	t.Parallel()
	const password = "open sesame"
	r := newFilesRig(t, filesKind{host: fixtures.HostOptions{Account: fixtures.AccountOptions{Sudo: fixtures.SudoWithPassword, Password: password}}})
	other := fixtures.NewAccount(t, fixtures.AccountOptions{Sudo: fixtures.SudoWithPassword, Password: password})
	r.Config.Add("other", r.Server.Endpoint, other)
	mine, theirs := r.Account.WriteFile(t, "conf", "a\n", 0o600), other.WriteFile(t, "conf", "b\n", 0o600)
	wantDrift(t, r.call(t, "ssh_diff", mcptest.Args{"path": "conf", "other_host": "other"}), "different", "--- box:"+mine, "+++ other:"+theirs,
		fmt.Sprintf("owner %s:%[1]s -> %s:%[2]s", r.Account.Name, other.Name), "@@ -1 +1 @@", "-a", "+b")
	r.call(t, "ssh_diff", mcptest.Args{"path": theirs, "local_path": mine, "sudo_user": other.Name, "password": password}).OK(t, "-b\n+a")
	// The password would do for the other host too, and must not be tried there.
	r.call(t, "ssh_diff", mcptest.Args{"path": mine, "other_host": "other", "sudo": true, "password": password}).Failed(t, "other:", "password")
}

func TestDriftKeepsToThePathRulesOfEachSide(t *testing.T) {
	t.Parallel()
	host := newFleet(t, 2)
	r := &filesRig{Host: host}
	ruled := r.folder(t, filesTree{"same": "644 x", "keys/unnameable": "644 private\n", "both.key": "644 private\n"})
	free := r.folder(t, filesTree{"same": "644 x", "both.key": "644 public\n", "only.key": "644 public\n"})
	root := r.folder(t, filesTree{"same": "644 x", "out": "-> " + ruled + "/both.key"})
	rules := policyProfiles(t, fmt.Sprintf(`"pathSecurity": {"deniedPaths": ["%s/keys", "%[1]s/both.key", "%[1]s/only.key"]}`, ruled))
	r.client = mcptest.Start(t, mcptest.Options{Config: host.Config, Env: []string{rules, "SSH_MCP_HOSTS=box,web-1", "SSH_MCP_LOCAL_ROOTS=" + root}})

	const hidden = "not checked (entries hidden by path rules)"
	wantDrift(t, r.call(t, "ssh_diff", mcptest.Args{"path": ruled, "other_host": "web-1", "other_path": free}), "unknown",
		"--- box:"+ruled, hidden, "+++ web-1:"+free, "not checked (hidden by path rules): both.key, only.key")
	wantDrift(t, r.call(t, "ssh_diff", mcptest.Args{"path": ruled, "local_path": root}), "unknown",
		"Same as far as checked: a directory of 1 item, 700", hidden)
	r.call(t, "ssh_diff", mcptest.Args{"host": "web-1", "path": free, "other_host": "box", "other_path": root + "/out"}).Failed(t, "Path validation failed")
	r.call(t, "ssh_diff", mcptest.Args{"path": ruled + "/same", "local_path": root + "/out"}).Failed(t, "SSH_MCP_LOCAL_ROOTS")
	r.call(t, "ssh_diff", mcptest.Args{"path": free, "other_host": "web-2"}).Failed(t, "SSH_MCP_HOSTS")
	wantDrift(t, r.drift(t, []string{"box", "web-1"}, ruled+"/"), "unknown", "--- 1 of 2 hosts (a tie, so no majority): box", hidden,
		"+++ web-1", "not checked (hidden by path rules): both.key, keys/")
	r.drift(t, []string{"box", "web-1"}, root+"/out").Failed(t, "box: Path validation failed", "Same on 1 of 2 hosts")
}
