package main_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
	"ssh-mcp/openssh/files"
)

func TestFilesSuite(t *testing.T) {
	t.Parallel()
	onFilesKinds(t, filesKinds, func(t *testing.T, r *filesRig) {
		for name, test := range map[string]func(*testing.T, *filesRig){
			"read": filesRead, "pages": filesPages, "write": filesWrite, "in place": filesInPlace, "edit": filesEdit, "as saved": filesKeepBytes,
			"list": filesList, "find": filesFind, "stat": filesStatTool, "mkdir and delete": filesMkdirDelete, "names": filesNames,
			"one file": transferOneFile, "tree": transferTree, "merge": transferMerge,
		} {
			t.Run(name, func(t *testing.T) { test(t, r) })
		}
	})
}

func filesSame[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %.200q, want %.200q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func filesRead(t *testing.T, r *filesRig) {
	dir := r.folder(t, filesTree{"a": "600 one\ntwo\nthree\n", "b": "644 bee", "link": "-> a", "sub": "755/"})
	fixtures.Must(t, syscall.Mkfifo(dir+"/fifo", 0o666))
	read := func(args mcptest.Args) mcptest.Result { return r.call(t, "ssh_read_file", args) }
	filesSame(t, "the text", read(mcptest.Args{"path": dir + "/link"}).OK(t).Text, "one\ntwo\nthree\n")
	mcptest.Lacks(t, read(mcptest.Args{"path": dir + "/a", "offset": 2, "limit": 1}).OK(t, "two\n", "offset: 3").Text, "one", "three")
	filesSame(t, "the text", read(mcptest.Args{"path": dir + "/a", "byte_offset": 8}).OK(t).Text, "three\n")
	read(mcptest.Args{"path": dir + "/a", "offset": 4, "length": 3}).OK(t, "two", "byte_offset: 7")
	read(mcptest.Args{"path": dir + "/a", "offset": 9}).OK(t, "ends before")
	read(mcptest.Args{"path": dir + "/sub"}).Failed(t, "is a directory", "ssh_ls")
	read(mcptest.Args{"path": dir + "/fifo"}).Failed(t, "FIFO")
	read(mcptest.Args{"path": "/dev/null"}).Failed(t, "device")
	read(mcptest.Args{"path": dir + "/none"}).Failed(t, dir+"/none", "No such file")
	read(mcptest.Args{"path": dir + "/*"}).Failed(t, "no wildcard")
	read(mcptest.Args{"path": "/proc/version"}).OK(t, "Linux version")
	r.call(t, "ssh_file_read", mcptest.Args{"path": []string{dir + "/a", dir + "/none", dir + "/b"}}).OK(t, "Read 2/3", "three\n", "✗ "+dir+"/none", "bee")

	r.Account.WriteFile(t, "at-home", "here", 0o644)
	filesSame(t, "the text", read(mcptest.Args{"path": "~/at-home"}).OK(t).Text+read(mcptest.Args{"path": "at-home"}).OK(t).Text, "herehere")
	if !r.sudo {
		read(mcptest.Args{"path": fixtures.WriteFile(t, dir+"/closed", "secret", 0)}).Failed(t, "Permission denied", "sudo")
	}
}

func filesPages(t *testing.T, r *filesRig) {
	var text strings.Builder
	for i := 1; text.Len() < 3<<20; i++ {
		fmt.Fprintf(&text, "line %d é\n", i)
	}
	dir := r.folder(t, filesTree{"long": "644 " + text.String(), "wide": "644 x" + strings.Repeat("é", 20000)})
	first := r.call(t, "ssh_read_file", mcptest.Args{"path": dir + "/long"}).OK(t, "line 1 é\n").Text
	next := strings.Count(first, "é\n") + 1
	mcptest.Contains(t, first, fmt.Sprintf("offset: %d.", next))
	for _, line := range []int{next, 150000} {
		page := r.call(t, "ssh_read_file", mcptest.Args{"path": dir + "/long", "offset": line}).OK(t).Text
		if !strings.HasPrefix(page, fmt.Sprintf("line %d é\n", line)) || len(page) > 32768 {
			t.Errorf("the page at line %d has %d bytes and starts %.30q", line, len(page), page)
		}
	}
	wide := r.call(t, "ssh_read_file", mcptest.Args{"path": dir + "/wide"}).OK(t).Text
	shown := strings.Count(wide, "é")
	mcptest.Contains(t, wide, fmt.Sprintf("byte_offset: %d.", 1+2*shown))
	filesSame(t, "the rest", r.call(t, "ssh_read_file", mcptest.Args{"path": dir + "/wide", "byte_offset": 1 + 2*shown}).OK(t).Text, strings.Repeat("é", 20000-shown))
}

func filesWrite(t *testing.T, r *filesRig) {
	dir := r.folder(t, filesTree{"private": "600 old", "script": "750 old", "real": "640 old", "link": "-> real", "dangling": "-> made", "log": "644 one\n", "sub": "755/"})
	write := func(name, content string, args mcptest.Args) mcptest.Result {
		args["path"], args["content"] = dir+"/"+name, content
		return r.call(t, "ssh_write_file", args)
	}
	filesSame(t, "bytes", filesLanded(t, write("private", "new", mcptest.Args{}), r.verdict()).Bytes, 3)
	filesLanded(t, write("script", "new", mcptest.Args{"verify": false}), "skipped")
	write("link", "through", mcptest.Args{}).OK(t)
	write("dangling", "made", mcptest.Args{"mode": "600"}).OK(t)
	write("deep/er/file", "", mcptest.Args{"mode": "u+x,go-r"}).OK(t)
	write("log", "two\n", mcptest.Args{"append": true}).OK(t, "Appended")
	write("log", "lost", mcptest.Args{"expected_sha256": files.SumOf([]byte("one\n"))}).Failed(t, "expected content")
	write("absent", "lost", mcptest.Args{"expected_sha256": files.SumOf(nil)}).Failed(t, "expected content")
	write("private", "newer", mcptest.Args{"expected_sha256": files.SumOf([]byte("new"))}).OK(t)
	write("sub", "x", mcptest.Args{}).Failed(t, "is a directory")
	large := filesNoise(1, 1<<20+1)
	filesLanded(t, write("large", base64.StdEncoding.EncodeToString([]byte(large)), mcptest.Args{"binary": true}), r.verdict())
	batch := r.call(t, "ssh_file_write", mcptest.Args{"files": []mcptest.Args{
		{"path": dir + "/sub", "content": "x"}, {"path": dir + "/second", "content": "2", "mode": "0640", "atomic": true},
	}}).OK(t, "Wrote 1/2")
	if outcome := mcptest.Decode[filesOutcome](t, batch); outcome.Files[0].Written || outcome.Files[0].Reason == "" || !outcome.Files[1].Written {
		t.Errorf("the batch gave %s", batch.Structured)
	}
	filesTree{
		"private": "600 newer", "script": "750 new", "real": "640 through", "link": "-> real", "dangling": "-> made", "made": "600 made", "log": "644 one\ntwo\n",
		"sub": "755/", "deep": "755/", "deep/er": "755/", "deep/er/file": "700 ", "large": "644 " + large, "second": "640 2",
	}.isAt(t, dir)

	if r.sudo {
		fixtures.Must(t, os.Chown(dir+"/private", 1234, 4321))
		write("private", "theirs", mcptest.Args{}).OK(t)
		stat := filesStat(t, dir+"/private")
		filesSame(t, "the owner and mode", fmt.Sprintf("%d:%d %o", stat.Uid, stat.Gid, stat.Mode&0o7777), "1234:4321 600")
		write("given", "x", mcptest.Args{"owner": r.Account.Name}).OK(t)
		filesSame(t, "the owner", int(filesStat(t, dir+"/given").Uid), r.Account.UID)
	} else {
		mcptest.Contains(t, filesLanded(t, write("given", "x", mcptest.Args{"owner": "root"}), r.verdict()).Reason, "owner was not applied")
	}
}

func filesInPlace(t *testing.T, r *filesRig) {
	fixtures.NeedSandbox(t, fixtures.NeedsAccount)
	dir := r.folder(t, filesTree{"shut/file": "644 old", "linked": "644 old", "others": "666 old"})
	fixtures.Must(t, os.Chmod(dir+"/shut", 0o555))
	fixtures.Must(t, os.Link(dir+"/linked", dir+"/twin"))
	fixtures.Must(t, os.Chown(dir+"/others", 1234, 1234))
	for name, refused := range map[string]bool{"shut/file": !r.sudo, "others": !r.sudo, "linked": !r.sftp} {
		args, inode := mcptest.Args{"path": dir + "/" + name, "content": "new"}, filesStat(t, dir+"/"+name).Ino
		if refused {
			r.call(t, "ssh_write_file", args).Failed(t, "in_place: true")
			filesSame(t, name, fixtures.ReadFile(t, dir+"/"+name), "old")
		}
		args["in_place"] = true
		filesLanded(t, r.call(t, "ssh_write_file", args), r.verdict())
		filesSame(t, "the inode of "+name, filesStat(t, dir+"/"+name).Ino, inode)
	}
	filesTree{"shut": "555/", "shut/file": "644 new", "linked": "644 new", "twin": "644 new", "others": "666 new"}.isAt(t, dir)
}

func filesEdit(t *testing.T, r *filesRig) {
	const config = "listen 80;\nroot /srv;\nindex a;\nindex a;\n"
	dir := r.folder(t, filesTree{"site.conf": "640 " + config, "dos": "644 a\r\nb\r\nc\r\n"})
	edit := func(args mcptest.Args) mcptest.Result {
		args["path"] = dir + "/site.conf"
		return r.call(t, "ssh_edit_file", args)
	}
	edit(mcptest.Args{"old_string": "root /var/srv;", "new_string": "x"}).Failed(t, "not found", "2\troot /srv;")
	edit(mcptest.Args{"old_string": "index a", "new_string": "x"}).Failed(t, "2 times", "3, 4")
	edit(mcptest.Args{"edits": []mcptest.Args{{"old_string": "80", "new_string": "81"}, {"old_string": "none", "new_string": ""}}}).Failed(t, "edits[1]")
	edit(mcptest.Args{"old_string": "80", "new_string": "81", "dry_run": true}).OK(t, "-listen 80;\n+listen 81;", "dry run")
	refused := edit(mcptest.Args{"old_string": "80", "new_string": "81", "validate": "grep 80 %s || { echo no port in '%s'; exit 3; }"})
	if r.sftp {
		refused.Failed(t, "validate cannot be used")
	} else {
		refused.Failed(t, "no port in", "/site.conf", "exit code: 3")
		// The validator stands for another writer, which gets in between the read and the rename.
		edit(mcptest.Args{"old_string": "80", "new_string": "81", "validate": "test -f %s && echo more >>" + dir + "/site.conf"}).Failed(t, "Read it again")
		edit(mcptest.Args{"old_string": "more\n", "new_string": "", "validate": `! grep more "%s"`}).OK(t, "-more")
	}
	filesSame(t, "the file", fixtures.ReadFile(t, dir+"/site.conf"), config)

	var pending []*mcptest.Pending
	for _, pair := range [][2]string{{"80", "443"}, {"/srv", "/www"}, {"index a", "index b"}} {
		pending = append(pending, r.client.Go("ssh_edit_file", r.args(mcptest.Args{"path": dir + "/site.conf", "old_string": pair[0], "new_string": pair[1], "replace_all": true})))
	}
	for _, call := range pending {
		call.Wait(t).OK(t, "@@")
	}
	r.call(t, "ssh_edit_file", mcptest.Args{"path": dir + "/dos", "old_string": "a\nb\n", "new_string": "a\nnew\nb\n"}).OK(t)
	filesTree{"site.conf": "640 listen 443;\nroot /www;\nindex b;\nindex b;\n", "dos": "644 a\r\nnew\r\nb\r\nc\r\n"}.isAt(t, dir)
}

func filesKeepBytes(t *testing.T, r *filesRig) {
	dir, local, want := r.folder(t, nil), fixtures.Dir(t), filesTree{}
	for name, content := range filesAsSaved {
		path, encoded := dir+"/"+name, base64.StdEncoding.EncodeToString([]byte(content))
		r.call(t, "ssh_write_file", mcptest.Args{"path": path, "content": encoded, "binary": true}).OK(t)
		filesSame(t, name, r.call(t, "ssh_read_file", mcptest.Args{"path": path, "encoding": "base64"}).OK(t).Text, encoded)
		if content != "" {
			r.call(t, "ssh_edit_file", mcptest.Args{"path": path, "old_string": "key=old", "new_string": "key=new"}).OK(t)
		}
		want[name] = "644 " + strings.Replace(content, "old", "new", 1)
	}
	for _, encoding := range []any{nil, "utf8"} {
		r.call(t, "ssh_read_file", mcptest.Args{"path": dir + "/latin1", "encoding": encoding}).OK(t, "caf\uFFFD", "not UTF-8", "base64")
	}
	r.download(t, dir, local).OK(t)
	want.isAt(t, local)
	r.upload(t, local, dir+"/back").OK(t)
	want.isAt(t, dir+"/back")
}

type filesListed struct {
	Name, Type, Mode, Owner, Target string
	Size, Mtime                     int64
}

type filesListing struct {
	Entries           []filesListed
	Paths, Unreadable []string
}

func (l filesListing) names() string {
	var names []string
	for _, e := range l.Entries {
		names = append(names, e.Name)
	}
	return strings.Join(names, " ")
}

func filesList(t *testing.T, r *filesRig) {
	dir := r.folder(t, filesTree{".hidden": "600 12345", "b.log": "644 ", "sub/c.log": "644 ", "link": "-> sub", "shut/x": "644 "})
	fixtures.Must(t, os.Chmod(dir+"/shut", 0))
	ls := func(args mcptest.Args) filesListing {
		args["path"] = dir
		return mcptest.Decode[filesListing](t, r.call(t, "ssh_ls", args).OK(t))
	}
	flat := ls(mcptest.Args{})
	filesSame(t, "the names", flat.names()+fmt.Sprint(flat.Unreadable), ".hidden b.log link shut sub[]")
	want, link := filesListed{Name: ".hidden", Type: "file", Mode: "600", Owner: r.Account.Name, Size: 5, Mtime: filesStat(t, dir+"/.hidden").Mtim.Sec}, "sub"
	if r.sftp {
		want.Mtime, link = want.Mtime/60*60, ""
		// Only some versions of sftp look up the name.
		if uid := strconv.Itoa(r.Account.UID); flat.Entries[0].Owner == uid {
			want.Owner = uid
		}
	} else if r.sudo {
		want.Owner = "root"
	}
	filesSame(t, "the file", flat.Entries[0], want)
	filesSame(t, "the link", flat.Entries[2].Type+" "+flat.Entries[2].Target, "symlink "+link)
	deep := ls(mcptest.Args{"recursive": true, "pattern": "*.log"})
	filesSame(t, "the names", deep.names(), "b.log sub/c.log")
	if !r.sudo {
		filesSame(t, "unreadable", fmt.Sprint(deep.Unreadable), "["+dir+"/shut: Permission denied]")
		r.call(t, "ssh_ls", mcptest.Args{"path": dir + "/shut"}).Failed(t, "Permission denied")
	}
	filesSame(t, "the names", ls(mcptest.Args{"pattern": "$(touch " + "x); -none"}).names(), "")
	r.call(t, "ssh_file_list", mcptest.Args{"path": dir + "/link"}).OK(t, "c.log")
	r.call(t, "ssh_ls", mcptest.Args{"path": dir + "/b.log"}).Failed(t, "not a directory")
	r.call(t, "ssh_ls", mcptest.Args{"path": dir + "/none"}).Failed(t, "No such file")
}

func filesFind(t *testing.T, r *filesRig) {
	dir := r.folder(t, filesTree{"old.txt": "644 x", "kilo.txt": "644 " + strings.Repeat("x", 1024), "sub/deep.txt": "644 " + strings.Repeat("x", 1025), "link": "-> sub"})
	minute := time.Now().Add(-time.Hour).Truncate(time.Minute)
	for name, second := range map[string]int{"old.txt": 10, "kilo.txt": 20, "sub/deep.txt": 30} {
		fixtures.Must(t, os.Chtimes(dir+"/"+name, minute, minute.Add(time.Duration(second)*time.Second)))
	}
	for want, args := range map[string]mcptest.Args{
		"/kilo.txt /old.txt /sub/deep.txt": {"name": "*.txt"},
		"/kilo.txt /old.txt":               {"type": "f", "maxdepth": 1},
		" /sub":                            {"type": "d"},
		"/link":                            {"type": "l"},
		"/kilo.txt":                        {"type": "f", "minsize": "1k", "maxsize": "1024"},
		"/sub/deep.txt":                    {"type": "f", "newer": dir + "/kilo.txt"},
		"":                                 {"name": "-delete"},
	} {
		args["path"] = dir
		found := mcptest.Decode[filesListing](t, r.call(t, "ssh_find", args).OK(t))
		filesSame(t, fmt.Sprint(args), strings.ReplaceAll(strings.Join(found.Paths, " "), dir, ""), want)
	}
	r.call(t, "ssh_find", mcptest.Args{"path": dir, "newer": dir + "/none"}).Failed(t, dir+"/none", "No such file")
}

func filesStatTool(t *testing.T, r *filesRig) {
	dir := r.folder(t, filesTree{"file": "750 hello", "link": "-> file", "broken": "-> gone", "sub": "700/", "to-sub": "-> sub"})
	fixtures.Must(t, syscall.Chmod(dir+"/file", 0o4750))
	fixtures.Must(t, os.Chtimes(dir+"/file", time.Unix(1300000000, 0), time.Unix(1234567891, 0)))
	accessed := "atime: 2011-03-13T07:06:40Z"
	if r.sftp {
		accessed = "atime: unknown"
	}
	r.call(t, "ssh_stat", mcptest.Args{"path": dir + "/file"}).OK(t, accessed)
	type described struct {
		Type, Mode, SHA256 string
		Size, Mtime, UID   int
	}
	want := described{Type: "file", Mode: "4750", Size: 5, Mtime: 1234567891, UID: r.uid(), SHA256: files.SumOf([]byte("hello"))}
	result := r.call(t, "ssh_stat", mcptest.Args{"path": dir + "/file", "checksum": true}).OK(t, "2009-02-13")
	if r.sftp && mcptest.Decode[described](t, result).Mtime != want.Mtime {
		// An SFTP listing gives only the day of an old file.
		want.Mtime -= want.Mtime % (24 * 60 * 60)
	}
	if r.unhashed {
		want.SHA256 = ""
		result.OK(t, "There is no sha256")
	}
	filesSame(t, "the file", mcptest.Decode[described](t, result), want)
	for name, target := range map[string]string{"link": "file", "broken": "gone", "to-sub": "sub"} {
		if r.sftp {
			target = dir + "/" + target
		}
		r.call(t, "ssh_stat", mcptest.Args{"path": dir + "/" + name}).OK(t, "type: symlink", "target: "+target)
	}
	r.call(t, "ssh_stat", mcptest.Args{"path": dir + "/sub"}).OK(t, "type: dir", "mode: 700")
	r.call(t, "ssh_stat", mcptest.Args{"path": dir + "/none"}).Failed(t, "No such file")
}

func filesMkdirDelete(t *testing.T, r *filesRig) {
	dir := r.folder(t, filesTree{"full/file": "644 x", "link": "-> full", "broken": "-> gone", "file": "444 x"})
	r.call(t, "ssh_mkdir", mcptest.Args{"path": dir + "/a/b"}).Failed(t, "recursive: true")
	for range 2 {
		r.call(t, "ssh_mkdir", mcptest.Args{"path": dir + "/a/b", "recursive": true}).OK(t)
	}
	r.call(t, "ssh_mkdir", mcptest.Args{"path": dir + "/a"}).Failed(t, "exists")
	r.call(t, "ssh_mkdir", mcptest.Args{"path": dir + "/file", "recursive": true}).Failed(t, "exists")
	r.call(t, "ssh_delete", mcptest.Args{"path": dir + "/full"}).Failed(t, "not empty", "never recursive")
	r.call(t, "ssh_delete", mcptest.Args{"path": dir + "/none"}).Failed(t, "No such file")
	for _, name := range []string{"link/", "broken", "file", "a/b"} {
		r.call(t, "ssh_delete", mcptest.Args{"path": dir + "/" + name}).OK(t, "Deleted")
	}
	filesTree{"full": "755/", "full/file": "644 x", "a": "755/"}.isAt(t, dir)
}

// filesNames puts all the awkward names into one, for a folder and for a file.
func filesNames(t *testing.T, r *filesRig) {
	name := strings.Join(r.awkwardNames(), "")
	dir, local := r.folder(t, nil), fixtures.Dir(t)+"/c:"+name
	path := dir + "/" + name + "/-" + name
	r.call(t, "ssh_write_file", mcptest.Args{"path": path, "content": "old"}).OK(t)
	r.call(t, "ssh_edit_file", mcptest.Args{"path": path, "old_string": "old", "new_string": "new"}).OK(t)
	filesSame(t, "the text", r.call(t, "ssh_read_file", mcptest.Args{"path": path}).OK(t).Text, "new")
	r.call(t, "ssh_stat", mcptest.Args{"path": path}).OK(t, "size: 3")
	filesSame(t, "the name", mcptest.Decode[filesListing](t, r.call(t, "ssh_ls", mcptest.Args{"path": dir + "/" + name})).names(), "-"+name)
	if found := mcptest.Decode[filesListing](t, r.call(t, "ssh_find", mcptest.Args{"path": dir, "type": "f"})); !slices.Equal(found.Paths, []string{path}) {
		t.Errorf("found %q", found.Paths)
	}
	filesLanded(t, r.download(t, path, local), r.verdict())
	filesLanded(t, r.upload(t, local, dir), r.verdict())
	r.call(t, "ssh_delete", mcptest.Args{"path": path}).OK(t)
	filesTree{name: "755/", "c:" + name: "644 new"}.isAt(t, dir)
	if r.sftp {
		r.call(t, "ssh_write_file", mcptest.Args{"path": dir + "/a\nb", "content": ""}).Failed(t, "newline")
		r.call(t, "ssh_stat", mcptest.Args{"path": dir + strings.Repeat("/a", 1100)}).Failed(t, "too long")
	}
}
