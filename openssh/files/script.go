package files

import (
	"bufio"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"ssh-mcp/internal/panics"
	"ssh-mcp/openssh/run"
	"ssh-mcp/openssh/shell"
)

//go:embed *.sh
var scripts embed.FS

// source joins script files. Comments and indents are dropped, since a shell reads a request a byte at a time.
func source(names ...string) shell.Source {
	var text strings.Builder
	for _, name := range append([]string{"common"}, names...) {
		file, err := scripts.ReadFile(name + ".sh")
		if err != nil {
			panic(err)
		}
		for line := range strings.Lines(string(file)) {
			if line = strings.TrimLeft(line, "\t"); line != "\n" && !strings.HasPrefix(line, "#") {
				text.WriteString(line)
			}
		}
	}
	return shell.Source(text.String())
}

// inputs turns named values into the arguments that common.sh's function of that name takes.
func inputs(values map[string]string) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		args = append(args, name+"="+values[name])
	}
	return args
}

// script is one of our scripts, running.
type script struct {
	records
	link   *link
	output *io.PipeReader
	// input is nil unless the script takes requests.
	input *io.PipeWriter
	// sent is closed when all that was queued for input has been written.
	sent chan struct{}
	// inputErr is the failure of a local source.
	inputErr error
	stop     context.CancelFunc
	// tag is the current record's, and refusal the word of a failure.
	tag     byte
	refusal string
	// complete is set once all of the output has arrived.
	complete bool
	// notes have also gone to the link.
	notes []string

	// The rest is set once done is closed.
	done    chan struct{}
	result  run.Result
	err     error
	stalled bool
	stderr  stderrTail
}

// invocation is a script with what it is given.
type invocation struct {
	files []string
	args  []string
	input []byte
	// talks keeps stdin open for [script.send].
	talks bool
	// named asks for the names of owners and groups.
	named bool
}

func (l *link) isBSD() bool {
	return l.host.OS == "Darwin" || l.host.OS == "DragonFly" || strings.HasSuffix(l.host.OS, "BSD")
}

func (l *link) start(ctx context.Context, call invocation) *script {
	// The marker travels in halves, so that no log or process list that a script may read holds it.
	head, tail := rand.Text()[:10], rand.Text()[:10]
	flag := "-c"
	if l.isBSD() {
		flag = "-f"
	}
	quick, bulk := l.hashers()
	cmd := l.host.Script(source(call.files...), append([]string{head, tail, flag, entryFormat(l.isBSD(), call.named), quick, bulk}, call.args...)...)
	if l.untimed {
		cmd.Timeout = 0
	}
	output, stdout := io.Pipe()
	s := &script{link: l, output: output, done: make(chan struct{})}
	s.records = records{from: bufio.NewReaderSize(output, 64<<10), marker: []byte(head + tail)}
	alive := Tap(func(int64) { l.Alive() })
	cmd.Input, cmd.Stdout, cmd.Stderr = call.input, io.MultiWriter(alive, stdout), &s.stderr
	stdin, input := io.Pipe()
	if call.talks {
		cmd.Stream, s.input = io.TeeReader(stdin, alive), input
	}
	ctx, s.stop = l.watch(ctx)
	go func() {
		defer close(s.done)
		s.result.Outcome = run.Unknown
		s.err = panics.Catch(func() (err error) {
			s.result, err = l.host.Run(ctx, cmd)
			return err
		})
		s.stalled = errors.Is(context.Cause(ctx), errStalled)
		_, _ = stdout.Close(), stdin.Close()
	}()
	return s
}

// stderrTail keeps the end of what a script complains of.
type stderrTail struct{ data []byte }

func (t *stderrTail) Write(p []byte) (int, error) {
	const keep = 16 << 10
	if t.data = append(t.data, p...); len(t.data) > 2*keep {
		t.data = append(t.data[:0], t.data[len(t.data)-keep:]...)
	}
	return len(p), nil
}

func (t *stderrTail) String() string { return strings.TrimSpace(string(t.data)) }

// more steps to the next record, and reports false at the end of an answer or of the script.
func (s *script) more() bool {
	for {
		switch tag := s.next(); tag {
		case tagPulse:
			continue
		case tagBackup:
			note := backupNote(s.text())
			s.notes = append(s.notes, note)
			s.link.note(note)
			continue
		case tagFailure:
			s.refusal = s.text()
		case tagExit:
			s.complete = true
		case 0:
		default:
			s.tag = tag
			return tag != tagEnd
		}
		return false
	}
}

// send queues a writer of the script's stdin. It does not wait, since the script may be waiting to
// be heard. If write fails, the script is stopped and fails with that error.
func (s *script) send(write func(to io.Writer) error) {
	previous, sent := s.sent, make(chan struct{})
	s.sent = sent
	go func() {
		defer close(sent)
		if previous != nil {
			<-previous
		}
		if err := panics.Catch(func() error { return write(s.input) }); err != nil {
			if !errors.Is(err, io.ErrClosedPipe) {
				s.inputErr = err
			}
			_ = s.input.CloseWithError(err)
		}
	}()
}

// endInput closes stdin after all that is queued.
func (s *script) endInput() {
	if s.input != nil {
		s.send(func(io.Writer) error { return s.input.Close() })
	}
}

// wait lets the script end, and returns its failure.
func (s *script) wait() error {
	s.endInput()
	for !s.atEnd() {
		s.more()
	}
	s.join()
	switch {
	case (s.stalled || s.result.Outcome == run.TimedOut) && s.tag == tagHash && s.result.Signal != "":
		s.link.noSum = "the host's hashing timed out"
		return errUnhashed
	case s.refusal == "unhashed":
		s.link.noSum = s.link.WhyNoSum()
		return errUnhashed
	case s.inputErr != nil:
		return s.inputErr
	case s.err != nil && !s.neverRan():
		return lostError{s.cutShort()}
	case s.err != nil:
		return s.err
	case s.refusal != "":
		return refusal(s.refusal, s.stderr.String())
	case s.result.ExitCode == 0 && s.complete:
		return nil
	case !s.complete && (s.result.ExitCode == 0 || s.stderr.String() == ""):
		return lostError{s.cutShort()}
	case s.stderr.String() == "":
		return fmt.Errorf("the script on the host ended with exit code %d and no message", s.result.ExitCode)
	}
	return lastReason(s.stderr.String())
}

// neverRan reports, after wait, whether it is proved that the script did not start.
func (s *script) neverRan() bool { return s.result.Outcome == run.NotRun }

// cutShort says what ended a script early. What run says of it is about commands, not files.
func (s *script) cutShort() error {
	switch {
	case s.stalled:
		return errStalled
	case s.result.Outcome == run.TimedOut:
		return fmt.Errorf("it timed out after %v; timeout allows more", s.link.host.Timeout)
	case s.result.Outcome == run.Cancelled:
		return errors.New("the call was cancelled")
	}
	return errors.New("the connection was lost, or the host stopped answering")
}

func (s *script) atEnd() bool {
	_, err := s.from.Peek(1)
	return err != nil
}

// abort stops a script whose output is no longer wanted.
func (s *script) abort() {
	s.stop()
	_ = s.output.Close()
	s.join()
}

func (s *script) join() {
	<-s.done
	s.stop()
	if s.sent != nil {
		<-s.sent
	}
}
