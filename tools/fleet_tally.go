package tools

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"
	"strings"
	"sync"

	"ssh-mcp/internal/panics"
	"ssh-mcp/openssh/run"
	"ssh-mcp/openssh/spool"
)

const (
	// maxHostNotes is how many hosts' notes a result repeats. The report has them all.
	maxHostNotes = 5
	// leastExcerpt is kept of each distinct output, however many there are.
	leastExcerpt = 2048
)

var hostWord = regexp.MustCompile(`\w([\w.-]*\w)?`)

// fleetVisit is the command's run on one host.
type fleetVisit struct {
	// index is the host's place in the call's fleet.
	index          int
	output         *spool.Output
	stdout, stderr digestedStream
	ran            run.Result
	err            error
}

func newFleetVisit(c *call, index int) *fleetVisit {
	output := c.server.spool.Open()
	return &fleetVisit{
		index: index, output: output,
		stdout: digestedStream{output.Stdout, sha256.New()}, stderr: digestedStream{output.Stderr, sha256.New()},
	}
}

// digestedStream tells equal outputs by all their bytes, also those that are not kept.
type digestedStream struct {
	stream *spool.Stream
	digest hash.Hash
}

func (d *digestedStream) Write(p []byte) (int, error) {
	_, _ = d.digest.Write(p)
	return d.stream.Write(p)
}

// excerpt is the two ends of an output. If it is short, head is all of it.
type excerpt struct {
	head, tail string
	size       int64
}

func (d *digestedStream) excerpt(budget int) excerpt {
	head, tail, omitted := d.stream.Clip(budget)
	if omitted == 0 {
		tail = head
	}
	return excerpt{string(head), string(tail), d.stream.Size()}
}

// fleetVerdict is all that must be equal for hosts to share an entry.
type fleetVerdict struct {
	outcome                 run.Outcome
	exitCode                int
	signal, failure, digest string
}

func (v fleetVerdict) succeeded() bool { return v.outcome == run.Exited && v.exitCode == 0 }

type fleetGroup struct {
	fleetVerdict
	members        []int
	stdout, stderr excerpt
}

// fleetTally gathers visits as they end, in memory that does not grow with their output.
type fleetTally struct {
	call *call
	// report has every host's lines, each behind its name.
	report *spool.Output

	mu                         sync.Mutex
	groups                     map[fleetVerdict]*fleetGroup
	succeeded, failed, skipped int
	notes                      int
}

func newFleetTally(c *call) *fleetTally {
	return &fleetTally{call: c, report: c.server.spool.Open(), groups: map[fleetVerdict]*fleetGroup{}}
}

func (t *fleetTally) failures() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failed
}

func (t *fleetTally) skip(index int, why string) {
	visit := newFleetVisit(t.call, index)
	defer visit.output.Discard()
	visit.ran, visit.err = run.Result{Outcome: run.NotRun}, errors.New(why)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.skipped++
	t.file(visit)
}

// visit does one host's work and adds its result. If the work panics, that host's outcome is unknown
// and the others go on. The error is for a panic in the tally itself.
func (t *fleetTally) visit(index int, work func(*fleetVisit) (run.Result, error)) error {
	return panics.Catch(func() error {
		visit := newFleetVisit(t.call, index)
		defer visit.output.Discard()
		visit.ran.Outcome = run.Unknown
		visit.err = panics.Catch(func() (err error) {
			visit.ran, err = work(visit)
			return err
		})
		t.add(visit)
		return nil
	})
}

func (t *fleetTally) add(visit *fleetVisit) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.file(visit).succeeded() {
		t.succeeded++
	} else {
		t.failed++
	}
	done, total := t.succeeded+t.failed+t.skipped, len(t.call.fleet)
	t.call.advance(int64(done), int64(total), fmt.Sprintf("%d of %d hosts, %d failed", done, total, t.failed))
}

// file needs the lock.
func (t *fleetTally) file(visit *fleetVisit) fleetVerdict {
	d := t.call.fleet[visit.index]
	verdict := fleetVerdict{
		outcome: visit.ran.Outcome, exitCode: visit.ran.ExitCode, signal: visit.ran.Signal,
		digest: string(visit.stderr.digest.Sum(visit.stdout.digest.Sum(nil))),
	}
	shared := verdict
	if visit.err != nil {
		verdict.failure = visit.err.Error()
		shared.failure = withoutName(verdict.failure, d.ssh.Host)
	}
	group := t.groups[shared]
	if group == nil {
		// The more groups there are, the less of each can be shown.
		budget := max(leastExcerpt, 4*t.call.server.settings.MaxOutput/(len(t.groups)+1))
		group = &fleetGroup{fleetVerdict: verdict, stdout: visit.stdout.excerpt(budget), stderr: visit.stderr.excerpt(budget)}
		t.groups[shared] = group
	} else {
		group.fleetVerdict = shared
	}
	group.members = append(group.members, visit.index)

	for _, note := range visit.ran.Notes {
		if t.notes++; t.notes <= maxHostNotes {
			t.call.note(d.name + ": " + note)
		}
	}
	t.writeReport(d.name, visit, verdict)
	return verdict
}

// withoutName writes HOST for each word of text that is name, so that hosts which fail alike share an entry.
func withoutName(text, name string) string {
	return hostWord.ReplaceAllStringFunc(text, func(word string) string {
		if word == name {
			return "HOST"
		}
		return word
	})
}

func (t *fleetTally) writeReport(name string, visit *fleetVisit, verdict fleetVerdict) {
	out := bufio.NewWriter(t.report.Stdout)
	defer func() { _ = out.Flush() }()
	// Each stream has an equal share of the spool, so that one host's flood costs no other its lines.
	share := int64(min(spool.MaxOutput/3/len(t.call.fleet), 16<<20))
	for _, part := range []struct {
		prefix string
		stream *spool.Stream
	}{{name + ": ", visit.output.Stdout}, {name + ": [stderr] ", visit.output.Stderr}} {
		if copied := copyLines(out, part.prefix, part.stream.Reader(), share); copied < part.stream.Size() {
			_, _ = fmt.Fprintf(out, "%s[only the first %d of %d bytes were kept; use ssh_exec for more]\n", part.prefix, copied, part.stream.Size())
		}
	}
	copyLines(out, name+": ", strings.NewReader(verdict.entry().ending()), share)
	for _, note := range visit.ran.Notes {
		copyLines(out, name+": ", strings.NewReader("[note: "+note+"]"), share)
	}
}

// copyLines copies whole lines, each behind prefix, until about limit bytes are written. It returns how many it read.
func copyLines(out *bufio.Writer, prefix string, from io.Reader, limit int64) (read int64) {
	lines, atStart := bufio.NewReader(from), true
	for limit > 0 {
		piece, _ := lines.ReadSlice('\n')
		if len(piece) == 0 {
			break
		}
		if atStart {
			_, _ = out.WriteString(prefix)
			limit -= int64(len(prefix))
		}
		_, _ = out.Write(piece)
		read, limit, atStart = read+int64(len(piece)), limit-int64(len(piece)), piece[len(piece)-1] == '\n'
	}
	if !atStart {
		_ = out.WriteByte('\n')
	}
	return read
}
