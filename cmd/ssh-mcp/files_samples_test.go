package main_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"ssh-mcp/fixtures"
)

// filesSampleSource makes the source of testdata/released-stages. A stage's name depends on the path, size and time of
// its source.
func filesSampleSource(t *testing.T) (path, content string) {
	t.Helper()
	fixtures.NeedSandbox(t, fixtures.NeedsMounts)
	content = strings.Repeat("fifteen letters\n", 1<<17)
	path = fixtures.WriteFile(t, "/tmp/released-stages/file", content, 0o644)
	t.Cleanup(func() { _ = os.RemoveAll("/tmp/released-stages") })
	fixtures.Must(t, os.Chtimes(path, time.Time{}, time.Unix(1_700_000_000, 0)))
	return path, content
}

// The samples are what the first release left at the destination when the link was cut in a transfer.
func TestFilesResumeStagesOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	source, content := filesSampleSource(t)
	onFilesKinds(t, []filesKind{filesGNU, filesSFTPOnly}, func(t *testing.T, r *filesRig) {
		for _, w := range r.ways() {
			dir := w.destination(t, nil)
			fixtures.Output(t, exec.Command("tar", "-xzf", "testdata/released-stages/"+r.name+"-"+w.tool+".tgz", "-C", dir))
			if w.tool == "ssh_upload" {
				r.own(t, dir)
			}
			filesLanded(t, w.send(t, source, dir+"/file").OK(t, "Resumed"), r.verdict())
			filesTree{"file": "644 " + content}.isAt(t, dir)
		}
	})
}
