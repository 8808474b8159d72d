package files

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

func (f *shellFS) Write(ctx context.Context, w Write) (Receipt, error) {
	const mostTries = 5
	return EvenUnhashed(func() (Receipt, error) {
		receipt, err := f.write(ctx, w, w.identity())
		// A stream from the start rules out what an earlier call left, and sftp's part.
		if errors.Is(err, errNotByBulk) || (errors.Is(err, ErrMismatch) && (receipt.Resumed > 0 || f.triedBulk)) {
			receipt, err = f.write(ctx, w, w.identity())
		}
		// Under an identity of its own, the next stage is not taken over by a writer of the same content.
		for try := 1; errors.Is(err, errStageLost) && try < mostTries; try++ {
			receipt, err = f.write(ctx, w, digest(rand.Text()))
		}
		return receipt, err
	})
}

func (w Write) reader(offset int64) io.Reader {
	return io.NewSectionReader(w.Content, offset, w.Size-offset)
}

// identity is shared only with earlier tries to write the same large content.
func (w Write) identity() string {
	if w.Origin == nil || w.Size <= SmallFile {
		return digest(rand.Text())
	}
	return w.Origin.Identity()
}

func (w Write) report(done int64) {
	if w.Progress != nil {
		w.Progress(done)
	}
}

// ErrShrank is the failure of a local file that got shorter while it was sent.
var ErrShrank = errors.New("the local file got shorter while it was read, so nothing was replaced")

func (f *shellFS) targetInputs(w Write, identity string) targetInputs {
	return targetInputs{
		pathInputs: f.pathInputs(w.Path), key: StageName(w.Path), identity: identity,
		placement: w.Placement, exclusive: w.Exclusive, expect: w.Expect,
	}
}

// putInputs returns those for content that is on stdin and not to be verified.
func (f *shellFS) putInputs(w Write, identity string) putInputs {
	in := putInputs{
		targetInputs: f.targetInputs(w, identity), hasher: f.hashers().quick, size: w.Size,
		mode: w.Mode.text, owner: w.Owner, dryRun: w.DryRun, lockSeconds: f.lockSeconds(),
		// The script's own quotes take the place of those around %s.
		validate: strings.NewReplacer(`"%s"`, "%s", `'%s'`, "%s").Replace(w.Validate),
	}
	if in.validateIn = "."; f.host.Place().Base != "" {
		in.validateIn, _ = f.host.Abs(".")
	}
	if w.Origin != nil {
		in.newMode, in.executable = octal(w.Origin.Mode), w.Origin.Mode&0o100 != 0
		in.time = w.Origin.Modified.UTC().Format("200601021504.05")
	}
	return in
}

// expectedMD5 compares the file with w.Expect here, for a host without SHA-256. It returns a sum by which
// most such hosts can still tell under the lock that the file has not changed since.
func (f *shellFS) expectedMD5(ctx context.Context, w Write) (string, error) {
	content, err := ReadWhole(ctx, f, w.Path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && SumOf(content) != w.Expect) {
		return "", ErrChanged
	}
	return fmt.Sprintf("%x", md5.Sum(content)), err
}

func (f *shellFS) write(ctx context.Context, w Write, identity string) (receipt Receipt, err error) {
	in := f.putInputs(w, identity)
	if w.Expect != "" && f.noSum != "" {
		in.expectBy = "md5sum"
		if in.expect, err = f.expectedMD5(ctx, w); err != nil {
			return receipt, err
		}
	}
	var content []byte
	if w.Size > SmallFile {
		err = f.receive(ctx, w, &in, &receipt)
	} else {
		content, err = w.whole()
		if in.content = SumOf(content); w.Verify {
			in.sum = in.content
		}
	}
	if err != nil {
		return receipt, err
	}
	return f.put(ctx, in, content, receipt)
}

// put has put.sh commit content, or else the stage that in names. It completes receipt.
func (f *shellFS) put(ctx context.Context, in putInputs, content []byte, receipt Receipt) (_ Receipt, err error) {
	in.keptInputs = f.keptInputs()
	s := f.start(ctx, putScript.With(in), content)
	answer := s.commitAnswer()
	receipt.Verified = (receipt.Verified || answer.verified) && answer.written
	receipt.Replaced = answer.replaced
	receipt.Unapplied, receipt.Notes = answer.unapplied, append(receipt.Notes, s.notes...)
	if note := answer.tables.staleMounts(slices.Values([]string{"."})); note != "" {
		receipt.Notes = append(receipt.Notes, note)
	}
	switch err = answer.err; {
	case err == nil || errors.Is(err, ErrUnsure):
		return receipt, err
	case !answer.untouched && in.placement != Replace:
		return receipt, partlyDoneError{fmt.Errorf("%w, so it is unknown whether the write took place, "+
			"or only a part of it: check before you repeat it", err)}
	case !answer.untouched:
		return receipt, unsure(err)
	case WasCut(err):
		return receipt, fmt.Errorf("nothing was written: %w", err)
	}
	return receipt, err
}

// whole returns all of a small content.
func (w Write) whole() ([]byte, error) {
	content := make([]byte, w.Size)
	_, err := io.ReadFull(w.reader(0), content)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return nil, ErrShrank
	}
	if err == nil && w.Unchanged != nil {
		err = w.Unchanged()
	}
	return content, err
}

// openReceiver starts receive.sh, which then waits for the content. It notes the stage in put.
func (f *shellFS) openReceiver(ctx context.Context, put *putInputs, receipt *Receipt, verify bool) (*running, error) {
	in := receiveInputs{targetInputs: put.targetInputs}
	if verify {
		in.hasher = f.hashers().bulk
	}
	s := f.converse(ctx, receiveScript.With(in))
	for s.more() {
		switch s.tag {
		case tagStage:
			put.received = s.Text()
		case tagMade:
			put.made = s.number()
		case tagOffset:
			receipt.Resumed = min(max(s.number(), 0), put.size)
		}
	}
	receipt.Notes = s.notes
	if s.tag != tagEnd {
		return nil, s.failure()
	}
	return s, nil
}

// receive sends a large file into a stage, from where an earlier try stopped, while both sides hash it.
// It completes put, the inputs of the script that is to take the stage over.
func (f *shellFS) receive(ctx context.Context, w Write, put *putInputs, receipt *Receipt) (err error) {
	verify := w.Verify && f.noSum == ""
	s, err := f.openReceiver(ctx, put, receipt, verify)
	if err != nil {
		return err
	}
	stage := put.received
	hash := sha256.New()
	if mover := f.bulk(ctx, w.Size-receipt.Resumed, verify && w.Origin != nil); mover != nil {
		err = putInBulk(ctx, mover, w, stage+"/part", receipt.Resumed, hash)
	} else if verify || f.keeper.Active() {
		s.send(func(to io.Writer) error {
			return w.stream(to, receipt.Resumed, io.MultiWriter(hash, Heartbeat(ctx, f)))
		})
	} else {
		s.send(func(to io.Writer) error { return w.stream(to, receipt.Resumed, nil) })
	}
	s.endInput()
	theirs := ""
	for s.more() {
		theirs = sumIn(s.Text())
	}
	if err = cmp.Or(s.wait(), err); err != nil {
		if errors.Is(err, errNotByBulk) {
			_, _, _ = f.ask(ctx, discardScript.With(f.pathInputs(stage)))
		} else if WasCut(err) && w.Origin != nil {
			err = Interrupted(err)
		}
		return err
	}
	put.content = hex.EncodeToString(hash.Sum(nil))
	receipt.Verified = theirs == put.content
	if w.Unchanged != nil {
		err = w.Unchanged()
	}
	if err == nil && theirs != "" && !receipt.Verified {
		err = ErrMismatch
	}
	if err != nil {
		_, _, _ = f.ask(ctx, discardScript.With(f.pathInputs(stage)))
	}
	return err
}

// stream sends the content from offset on, and writes all of it to hash if that is not nil.
func (w Write) stream(to io.Writer, offset int64, hash io.Writer) error {
	done := offset
	to = io.MultiWriter(to, Tap(func(n int64) { done += n; w.report(done) }))
	if hash != nil {
		if _, err := Copy(hash, io.NewSectionReader(w.Content, 0, offset)); err != nil {
			return err
		}
		to = io.MultiWriter(to, hash)
	}
	if _, err := Copy(to, w.reader(offset)); err != nil || done == w.Size {
		return err
	}
	return ErrShrank
}

func unsure(err error) error { return fmt.Errorf("%w, so %w", err, ErrUnsure) }

// Interrupted explains a failure in the middle of a large file.
func Interrupted(err error) error {
	return fmt.Errorf("%w\nNothing was replaced. The same call resumes from where this one stopped", err)
}

// failure is wait for a script that ended before its answer did.
func (s *running) failure() error { return cmp.Or(s.wait(), errGarbled) }
