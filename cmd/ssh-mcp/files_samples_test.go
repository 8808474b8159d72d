package main_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"ssh-mcp/fixtures"
)

// filesSampleSource makes the local file of testdata/released-host-stage.tar.gz. A stage's name depends on the path,
// size and time of its source.
func filesSampleSource(t *testing.T) (path, content string) {
	t.Helper()
	content = strings.Repeat("fifteen letters\n", 1<<17)
	fixtures.Must(t, os.MkdirAll("/tmp/released-host-stage", 0o755))
	path = fixtures.WriteFile(t, "/tmp/released-host-stage/file", content, 0o644)
	t.Cleanup(func() { _ = os.RemoveAll("/tmp/released-host-stage") })
	fixtures.Must(t, os.Chtimes(path, time.Time{}, time.Unix(1_700_000_000, 0)))
	return path, content
}

// The sample is what the first release left on a host when the link was cut in an upload.
func TestFilesResumeAStageOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	r := newFilesRig(t, filesGNU)
	source, content := filesSampleSource(t)
	dir := r.folder(t, nil)
	fixtures.Output(t, exec.Command("tar", "-xzf", "testdata/released-host-stage.tar.gz", "-C", dir))
	r.own(t, dir)
	filesLanded(t, r.upload(t, source, dir+"/file").OK(t, "Resumed"), "verified")
	filesTree{"file": "644 " + content}.isAt(t, dir)
}
