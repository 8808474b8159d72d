package main_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
	"ssh-mcp/openssh/files"
)

// filesKind is a kind of host that the one suite of file tests runs on.
type filesKind struct {
	name string
	host fixtures.HostOptions
	env  []string
	// sudo passes sudo: true with a password, and makes the files root's.
	sudo bool
	// sftp is set where the sftp back end does the work, and unhashed where nothing can be verified.
	sftp, unhashed bool
}

var (
	filesGNU      = filesKind{name: "gnu"}
	filesSFTPOnly = filesKind{name: "sftp-only", host: fixtures.HostOptions{Account: fixtures.AccountOptions{SFTPOnly: true}}, sftp: true, unhashed: true}
	filesBySFTP   = filesKind{name: "sftp-by-setting", host: fixtures.HostOptions{Account: fixtures.AccountOptions{Shell: "dash"}}, env: []string{"SSH_MCP_FILES=sftp"}, sftp: true}
	filesBusyBox  = filesKind{name: "busybox", host: fixtures.HostOptions{Server: fixtures.ServerOptions{Dropbear: true, BusyBox: true}, Account: fixtures.AccountOptions{Shell: "sh"}}}
	filesSudo     = filesKind{name: "sudo", host: fixtures.HostOptions{Account: fixtures.AccountOptions{Sudo: fixtures.SudoWithPassword, Password: "open sesame"}}, sudo: true}

	filesKinds = []filesKind{
		filesGNU, filesSFTPOnly, filesBusyBox, filesSudo,
		{name: "no-sftp", host: fixtures.HostOptions{Server: fixtures.ServerOptions{NoSFTP: true}, Account: fixtures.AccountOptions{Shell: "dash"}}},
		{name: "noisy-rc", host: fixtures.HostOptions{Account: fixtures.AccountOptions{RC: "echo Welcome; echo 'Mind the gap' >&2\n"}}},
	}
)

// filesRig is a host with a client.
type filesRig struct {
	filesKind
	*fixtures.Host
	client *mcptest.Client
}

func newFilesRig(t testing.TB, kind filesKind) *filesRig {
	t.Helper()
	r := &filesRig{filesKind: kind, Host: fixtures.NewHost(t, kind.host)}
	r.client = mcptest.Start(t, mcptest.Options{Config: r.Config, Env: kind.env})
	return r
}

// onFilesKinds runs test on a rig of each kind, in parallel.
func onFilesKinds(t *testing.T, kinds []filesKind, test func(t *testing.T, r *filesRig)) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			test(t, newFilesRig(t, kind))
		})
	}
}

func (r *filesRig) args(args mcptest.Args) mcptest.Args {
	all := mcptest.Args{"host": fixtures.Alias}
	if r.sudo {
		all["sudo"], all["password"] = true, r.Account.Password
	}
	maps.Copy(all, args)
	return all
}

func (r *filesRig) call(t testing.TB, tool string, args mcptest.Args) mcptest.Result {
	t.Helper()
	return r.client.Call(t, tool, r.args(args))
}

func (r *filesRig) upload(t testing.TB, local, remote string, more ...mcptest.Args) mcptest.Result {
	t.Helper()
	return r.call(t, "ssh_upload", filesPaths(local, remote, more...))
}

func (r *filesRig) download(t testing.TB, remote, local string, more ...mcptest.Args) mcptest.Result {
	t.Helper()
	return r.call(t, "ssh_download", filesPaths(local, remote, more...))
}

func filesPaths(local, remote string, more ...mcptest.Args) mcptest.Args {
	args := mcptest.Args{"local_path": local, "remote_path": remote}
	for _, extra := range more {
		maps.Copy(args, extra)
	}
	return args
}

// uid is that of whoever the tools work as.
func (r *filesRig) uid() int {
	if r.sudo {
		return 0
	}
	return r.Account.UID
}

func (r *filesRig) gid() int {
	if r.sudo {
		return 0
	}
	return r.Account.GID
}

func (r *filesRig) verdict() string {
	if r.unhashed {
		return "unavailable"
	}
	return "verified"
}

// folder returns a new remote folder with the given tree, which only whoever the tools work as may enter.
func (r *filesRig) folder(t testing.TB, tree filesTree) string {
	t.Helper()
	folder := tree.make(t)
	r.own(t, folder)
	fixtures.Must(t, os.Chmod(folder, 0o700))
	return folder
}

func (r *filesRig) own(t testing.TB, root string) {
	t.Helper()
	fixtures.Must(t, filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(name, r.uid(), r.gid())
	}))
}

// filesTree describes a tree by name: "644 content" is a file, "755/" a folder and "-> target" a link.
type filesTree map[string]string

// make returns a new folder that holds the tree.
func (tree filesTree) make(t testing.TB) string {
	t.Helper()
	root := fixtures.Dir(t)
	tree.put(t, root)
	return root
}

func (tree filesTree) put(t testing.TB, root string) {
	t.Helper()
	// A folder's mode may shut out what is below it.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(tree))) {
		full := filepath.Join(root, name)
		fixtures.Must(t, os.MkdirAll(filepath.Dir(full), 0o755))
		if target, isLink := strings.CutPrefix(tree[name], "-> "); isLink {
			fixtures.Must(t, os.Symlink(target, full))
			continue
		}
		var mode os.FileMode
		_, err := fmt.Sscanf(tree[name][:3], "%o", &mode)
		fixtures.Must(t, err)
		if tree[name][3] == '/' {
			fixtures.Must(t, os.MkdirAll(full, mode))
		} else {
			fixtures.Must(t, os.WriteFile(full, []byte(tree[name][4:]), mode))
		}
		fixtures.Must(t, os.Chmod(full, mode))
	}
}

func filesSnapshot(t testing.TB, root string) filesTree {
	t.Helper()
	tree := filesTree{}
	fixtures.Must(t, filepath.Walk(root, func(full string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(full, root+"/")
		switch {
		case err != nil || full == root:
		case info.IsDir():
			tree[name] = fmt.Sprintf("%03o/", info.Mode().Perm())
		case info.Mode().IsRegular():
			tree[name] = fmt.Sprintf("%03o %s", info.Mode().Perm(), fixtures.ReadFile(t, full))
		default:
			target, _ := os.Readlink(full)
			tree[name] = "-> " + target
		}
		return err
	}))
	return tree
}

// isAt fails the test unless root holds exactly the tree, and so no litter either.
func (tree filesTree) isAt(t testing.TB, root string) {
	t.Helper()
	found := filesSnapshot(t, root)
	for name, want := range tree {
		if found[name] != want {
			t.Errorf("%q is %.60q (%d bytes), want %.60q (%d bytes)", name, found[name], len(found[name]), want, len(want))
		}
	}
	for name := range found {
		if _, wanted := tree[name]; !wanted {
			t.Errorf("%q is there, and should not be", name)
		}
	}
}

func filesStat(t testing.TB, name string) *syscall.Stat_t {
	t.Helper()
	var stat syscall.Stat_t
	fixtures.Must(t, syscall.Lstat(name, &stat))
	return &stat
}

func filesStages(t testing.TB, folder string) (stages []string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	fixtures.Must(t, err)
	for _, e := range entries {
		if files.IsStage(e.Name()) {
			stages = append(stages, filepath.Join(folder, e.Name()))
		}
	}
	return stages
}

func filesNoise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

// filesEntry is an entry of the result of a write or a transfer.
type filesEntry struct {
	Path, Verified, Reason string
	Written                bool
	Bytes                  int
	Tree                   struct{ Sent, Unchanged, Deleted int }
}

type filesOutcome struct {
	Files  []filesEntry
	Legend map[string]string
	Notes  []string
}

// filesLanded returns the one entry of a result, which must have been written with the given verdict.
func filesLanded(t testing.TB, result mcptest.Result, verdict string) filesEntry {
	t.Helper()
	outcome := mcptest.Decode[filesOutcome](t, result.OK(t))
	if len(outcome.Files) != 1 || !outcome.Files[0].Written || outcome.Files[0].Verified != verdict || outcome.Legend["files[].verified="+verdict] == "" {
		t.Fatalf("want one file written and %s, got %s", verdict, result.Structured)
	}
	if verdict == "unavailable" && outcome.Files[0].Reason == "" {
		t.Errorf("unavailable has no reason: %s", result.Structured)
	}
	return outcome.Files[0]
}

// filesAwkwardNames are plain names that a careless program would take for something else.
var filesAwkwardNames = []string{
	"with space", " lead", "trail ", "-rf", "--help", "*", "[a-z]?", "$(touch pwned)", "`id`", `back\slash`, `a\nb`, `end\`, `\*`, "it's", `"q"`,
	"{a,b}", "#hash", "!bang", "%s%d", "~", "a:b", "héllo✓", "tab\there", "a -> b", "@at", "semi;colon&",
}

// awkwardNames adds a name with a newline, which only sftp cannot be given.
func (r *filesRig) awkwardNames() []string {
	if r.sftp {
		return filesAwkwardNames
	}
	return append([]string{"new\nline", "newline at end\n"}, filesAwkwardNames...)
}

// filesAsSaved are contents as people's editors save them.
var filesAsSaved = map[string]string{
	"crlf": "one\r\nkey=old\r\n", "bom": "\xef\xbb\xbfkey=old\n", "latin1": "caf\xe9\nkey=old\n", "unended": "one\nkey=old",
	"empty": "", "nul": "\x00\x01key=old\x1e\xff\n\n\n",
}
