package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

func BenchmarkCopy(b *testing.B) {
	for _, name := range []string{"file", "commands"} {
		b.Run(name, func(b *testing.B) {
			r := newCopyRig(b, fixtures.HostOptions{}, fixtures.HostOptions{})
			from, to := r.a.folder(b, filesTree{"file": "644 " + filesNoise(9, 256<<20)})+"/file", r.b.folder(b, nil)+"/file"
			fixtures.Must(b, os.Chtimes(from, transferLongAgo, transferLongAgo))
			args := map[string]mcptest.Args{"file": copyPaths(from, to), "commands": copyCommands("cat "+from, "cat >"+to)}[name]
			ssh := func(alias string) string {
				return strings.Join(r.config.Command("ssh", "-S", r.config.Master(alias), alias).Args, " ")
			}
			pipeline := fmt.Sprintf(`%s "cat $0" | %s "cat >$1"`, ssh("a"), ssh("b"))
			copyVerified(b, r.copy(b, copyCommands("true", "true")))
			fixtures.Comparison{
				Pause:  transferPause,
				Before: func() { fixtures.Must(b, os.RemoveAll(to)) },
				Ours:   func() { copyVerified(b, r.copy(b, args)) },
				Theirs: func() { fixtures.Output(b, exec.Command("sh", "-c", pipeline, from, to)) },
			}.Run(b)
			b.ReportMetric(float64(r.PeakRSS())/1e6, "peak-MB")
		})
	}
}
