package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"ssh-mcp/openssh/run"
)

// stallAfter ends untimed work that shows no progress.
const stallAfter = 120 * time.Second

// link is what both back ends know of their host.
type link struct {
	host    *run.Host
	untimed bool
	// note adds a note to the call's result. It is never nil.
	note func(string)
	// noSum says why the host is not asked to hash.
	noSum string
	// lastSign is when work last made progress, in Unix nanoseconds.
	lastSign atomic.Int64
}

func newLink(host *run.Host, options Options) *link {
	l := &link{host: host, untimed: options.Untimed, note: options.Note}
	if l.note == nil {
		l.note = func(string) {}
	}
	switch quick, _ := l.hashers(); {
	case host.Way == run.Verbatim:
		l.noSum = "the host offers only SFTP, which cannot hash a file"
	case quick == "":
		l.noSum = "the host has none of sha256sum, openssl, shasum and sha256"
	}
	return l
}

// hashers returns the command that starts soonest and the one that hashes fastest.
func (l *link) hashers() (quick, bulk string) {
	if l.noSum != "" {
		return "", ""
	}
	const openssl = "openssl dgst -sha256 -r"
	for _, hasher := range [][2]string{{"shasum", "shasum -a 256"}, {"openssl", openssl}, {"sha256", "sha256 -r"}, {"sha256sum", "sha256sum"}} {
		if l.host.Has(hasher[0]) {
			quick = hasher[1]
		}
	}
	if l.host.Has("openssl") {
		return quick, openssl
	}
	return quick, quick
}

func (l *link) Hashes() bool { return l.noSum == "" }

func (l *link) WhyNoSum() string {
	if l.noSum == "" {
		return "the host's hash program gave no answer"
	}
	return l.noSum
}

func (l *link) Alive() { l.lastSign.Store(time.Now().UnixNano()) }

var errStalled = fmt.Errorf("there was no progress for %v", stallAfter)

// watch returns a context that ends when untimed work stalls.
func (l *link) watch(ctx context.Context) (context.Context, context.CancelFunc) {
	watched, end := context.WithCancelCause(ctx)
	if l.Alive(); l.untimed {
		go func() {
			for quiet := time.Duration(0); quiet < stallAfter; quiet = time.Since(time.Unix(0, l.lastSign.Load())) {
				select {
				case <-watched.Done():
					return
				case <-time.After(stallAfter - quiet):
				}
			}
			end(errStalled)
		}()
	}
	return watched, func() { end(nil) }
}

// lostError ended work before the host had answered for it.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

// WasCut reports whether a lost link, a time-out or a cancel caused a failure.
func WasCut(err error) bool { return errors.As(err, new(lostError)) }

// errUnhashed ends work that needed a sum and got none in time. The host is not asked for another.
var errUnhashed = errors.New("the host could not hash the file")

// EvenUnhashed runs work a second time if it failed only because the host could not hash,
// which is before anything is put in place. The host then gives no sums.
func EvenUnhashed[Result any](work func() (Result, error)) (Result, error) {
	result, err := work()
	if errors.Is(err, errUnhashed) {
		return work()
	}
	return result, err
}

// checkExpected does Write.Expect by reading the file, for a host that cannot do it itself.
func checkExpected(ctx context.Context, fsys FS, w Write) error {
	content, err := ReadWhole(ctx, fsys, w.Path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && SumOf(content) != w.Expect) {
		return ErrChanged
	}
	return err
}

// MaxWhole bounds a file that is held in memory.
const MaxWhole = 16 << 20

// ReadWhole returns all of a file of up to [MaxWhole] bytes.
func ReadWhole(ctx context.Context, fsys FS, path string) ([]byte, error) {
	pages, err := fsys.Read(ctx, []string{path}, Window{Length: MaxWhole + 1})
	if err != nil {
		return nil, err
	}
	if len(pages[0].Data) > MaxWhole {
		return nil, fmt.Errorf("it is over the limit of %d MiB for a file that is read whole. Use ssh_download and ssh_upload", MaxWhole>>20)
	}
	return pages[0].Data, pages[0].Err
}

// Heartbeat returns a writer that shows local work as progress, and fails once ctx has ended.
func Heartbeat(ctx context.Context, remote FS) io.Writer { return heartbeat{ctx, remote} }

type heartbeat struct {
	ctx    context.Context
	remote FS
}

func (h heartbeat) Write(p []byte) (int, error) {
	h.remote.Alive()
	return len(p), h.ctx.Err()
}
