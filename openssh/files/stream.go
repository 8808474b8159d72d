package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"ssh-mcp/openssh/run"
)

// Fill writes all of some content, whose length need not be known, and returns its SHA-256 as computed where it came
// from. That is empty if there is none. A Fill is called at most once, and gives up when ctx ends.
type Fill func(ctx context.Context, to io.Writer) (sum string, err error)

// Streams is an [FS] whose files can be read and written with no local file in between.
type Streams struct{ *shellFS }

// StreamsOf fails for a host whose files go through sftp, which works on local files only.
func StreamsOf(fsys FS) (Streams, error) {
	switch f := fsys.(type) {
	case *shellFS:
		return Streams{f}, nil
	case *sftpFS:
		return Streams{}, errNoStream(f.why)
	}
	return Streams{}, errors.ErrUnsupported
}

func errNoStream(why string) error {
	return fmt.Errorf("it goes through SFTP, which cannot stream, because %s. Copy through a local path, in two calls", why)
}

// Hasher returns the host's command that prints the SHA-256 of a long stdin, or nothing if it has none.
func Hasher(host *run.Host) string { return newAccess(host, Options{}).hashers().bulk }

// SumIn returns the SHA-256 at the start of a hasher's line, or nothing if that is none.
func SumIn(line string) string { return sumIn(line) }

// WatchWith makes progress at either end of a copy count for both. Call it before any work.
func (f Streams) WatchWith(other Streams) { f.partner, other.partner = other.access, f.access }

// CheckTrees fails if the host cannot stream a tree.
func (f Streams) CheckTrees() error {
	if !f.host.Has("tar") {
		return errNoStream("the host lacks the program tar")
	}
	return nil
}

// WriteFrom is [FS.Write] for what fill writes, in place of w's Content and Size. fill is called only once the target has
// been accepted, and the file is put in place only if fill succeeds. The write is verified against fill's sum.
func (f Streams) WriteFrom(ctx context.Context, w Write, fill Fill) (receipt Receipt, err error) {
	in := f.putInputs(w, digest(rand.Text()))
	s, err := f.openReceiver(ctx, &in, &receipt, true)
	if err != nil {
		return receipt, err
	}
	if receipt.Verified, err = f.receiveFrom(ctx, s, &in, fill); err != nil {
		err = fmt.Errorf("%w\nNothing was written", err)
	} else {
		receipt, err = f.put(ctx, in, nil, receipt)
	}
	if err != nil && !errors.Is(err, ErrUnsure) {
		// A stream cannot resume, so its stage is of no use. If this fails too, the next write of the file removes it.
		const patience = 5 * time.Second
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		_, _, _ = f.ask(ctx, abandonScript.With(abandonInputs{f.pathInputs(in.received), in.made}))
	}
	return receipt, err
}

// receiveFrom sends what fill writes to receive.sh, and completes put with its size and sum.
func (f Streams) receiveFrom(ctx context.Context, s *running, put *putInputs, fill Fill) (verified bool, err error) {
	filling, stop := context.WithCancel(ctx)
	defer stop()
	var ours, theirs string
	var fillErr error
	counter, hash := io.Writer(Tap(func(n int64) { put.size += n })), sha256.New()
	// The record of the change needs a sum.
	hashesHere := !f.Hashes() && f.keeper.Active()
	if hashesHere {
		counter = io.MultiWriter(counter, hash)
	}
	// After a failure too, the input simply ends: only put.sh would make anything of it.
	s.send(func(to io.Writer) error {
		ours, fillErr = fill(filling, io.MultiWriter(to, counter))
		return nil
	})
	s.endInput()
	for s.more() {
		theirs = sumIn(s.Text())
	}
	stop()
	if err := s.wait(); err != nil && !errors.Is(err, errUnhashed) {
		return false, err
	} else if fillErr != nil {
		return false, fillErr
	}
	if put.content = cmp.Or(theirs, ours); hashesHere {
		put.content = hex.EncodeToString(hash.Sum(nil))
	}
	if ours != "" && put.content != ours {
		return false, ErrMismatch
	}
	return ours != "" && theirs != "", nil
}

// StreamSource is a [Source] that can also be read as a stream. After CopyTo or FetchInOrder it can only be closed.
type StreamSource struct{ *shellSource }

// OpenStream is [FS.OpenSource] for a stream.
func (f Streams) OpenStream(ctx context.Context, path string, query Query) (StreamSource, error) {
	source, err := f.OpenSource(ctx, path, query)
	if err != nil {
		return StreamSource{}, err
	}
	if s, isScript := source.(*shellSource); isScript {
		return StreamSource{s}, nil
	}
	source.Close()
	return StreamSource{}, f.CheckTrees()
}

// CopyTo is a [Fill] for the root, which is a file. The sum is of a reading of its own, so it differs if the file changed.
func (s StreamSource) CopyTo(ctx context.Context, to io.Writer) (sum string, err error) {
	defer context.AfterFunc(ctx, s.stop)()
	return s.streamTo(to, 0, true)
}

// FetchInOrder is Fetch for an inbox that keeps nothing. It is given each file in the order of wanted, and only by Receive.
func (s StreamSource) FetchInOrder(wanted []Entry, inbox Inbox) (map[string]string, error) {
	var r request
	r.add(":; ")
	r.each("inodes", nil, names(wanted), "")
	s.ask(&r)
	// An archive has the content of a file once, so each further hard link to it starts a new archive.
	groups, inGroup, left := [][]string{nil}, map[string]bool{}, wanted
	for s.more() {
		for inode := range strings.FieldsSeq(s.Text()) {
			if len(left) == 0 {
				return nil, errGarbled
			}
			if inGroup[inode] {
				groups, inGroup = append(groups, nil), map[string]bool{}
			}
			last := len(groups) - 1
			groups[last], inGroup[inode], left = append(groups[last], left[0].Name), true, left[1:]
		}
	}
	if s.tag != tagEnd {
		return nil, s.failure()
	}
	return s.fetch(wanted, groups, inbox, true)
}
