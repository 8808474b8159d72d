package files

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func (f *sftpFS) Write(ctx context.Context, w Write) (Receipt, error) {
	if w.Validate != "" {
		return Receipt{}, fmt.Errorf("validate cannot be used: files go through SFTP, which runs no command, because %s", f.why)
	}
	const mostTries = 5
	receipt, err := f.write(ctx, w, w.identity())
	if errors.Is(err, ErrMismatch) && receipt.Resumed > 0 {
		receipt, err = f.write(ctx, w, w.identity())
	}
	// Under an identity of its own, the next stage is not taken over by a writer of the same content.
	for try := 1; try < mostTries && (errors.Is(err, errStageLost) || errors.Is(err, errOvertaken)); try++ {
		receipt, err = f.write(ctx, w, digest(rand.Text()))
	}
	if err == nil && !w.DryRun {
		f.changedBySFTP()
	}
	return receipt, err
}

// target returns what a write to name goes to, with no Kind if that is new. It makes a missing folder.
func (f *sftpFS) target(ctx context.Context, name string, w Write) (Entry, error) {
	old, err := f.locate(ctx, name)
	switch {
	case err == nil && old.Kind != Dir && w.Exclusive:
		return old, ErrExists
	case err == nil:
		return old, old.needFile()
	case !errors.Is(err, fs.ErrNotExist):
		return old, err
	case w.Expect != "":
		return old, ErrChanged
	case old.Name != "":
		return old, nil
	}
	return Entry{Name: name}, f.Mkdir(ctx, path.Dir(name), true)
}

func (f *sftpFS) write(ctx context.Context, write Write, identity string) (Receipt, error) {
	old, err := f.target(ctx, write.Path, write)
	f.nameBackups(old.Name)
	if err != nil || write.DryRun {
		return Receipt{}, err
	}
	scratch, remove, err := f.scratchFolder()
	if err != nil {
		return Receipt{}, err
	}
	defer remove()
	w := &sftpWrite{Write: write, f: f, scratch: scratch, local: filepath.Join(scratch, "content")}
	w.stage, err = f.openStage(ctx, path.Dir(old.Name), w.Path, identity)
	switch shut := errors.Is(err, fs.ErrPermission) && old.Kind != ""; {
	case err == nil:
		defer w.stage.close(ctx)
	case !shut:
		return Receipt{}, err
	case w.Placement != InPlace:
		return Receipt{}, needsInPlace("its folder cannot be written")
	}
	if err = w.prepare(ctx); err == nil {
		err = w.commit(ctx, old.Name)
	}
	return w.receipt, err
}

// prepare makes the local file and stages it. An append has to wait with both for the lock.
func (w *sftpWrite) prepare(ctx context.Context) (err error) {
	switch {
	case w.Placement == Append:
		return nil
	case w.Origin != nil && uncarriable(w.Origin.Name) == nil:
		// sftp reads the file by itself. This reading gives Unchanged something to compare it with afterwards.
		w.local = w.Origin.Name
		_, err = Copy(Heartbeat(ctx, w.f), w.reader(0))
	default:
		err = w.addContent()
	}
	if err != nil || w.stage == nil {
		return err
	}
	w.staged, err = w.put(ctx, w.stage.part)
	switch {
	case WasCut(err) && w.Origin != nil && w.Size > SmallFile:
		w.stage.keep = true
		return Interrupted(err)
	case err != nil && !WasCut(err) && w.stage.isLost(ctx):
		return errStageLost
	}
	return err
}

// addContent adds the content to the end of the local file.
func (w *sftpWrite) addContent() error {
	file, err := os.OpenFile(w.local, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = Copy(file, w.reader(0))
	// sftp asks for the local mode, from which the server takes its umask.
	err = errors.Join(err, file.Close(), os.Chmod(w.local, 0o666))
	if w.Origin != nil {
		err = errors.Join(err, os.Chtimes(w.local, time.Time{}, w.Origin.Modified))
	}
	return err
}

// put sends the local file, or the part of it that a stage lacks, and checks the copy.
func (w *sftpWrite) put(ctx context.Context, remote string) (Entry, error) {
	if err := w.send(ctx, remote); err != nil {
		return Entry{}, err
	}
	if w.Unchanged != nil {
		if err := w.Unchanged(); err != nil {
			return Entry{}, err
		}
	}
	copied, err := w.f.locate(ctx, remote)
	switch {
	case err != nil:
		return copied, err
	case copied.Size < w.Size:
		return copied, refusal("short", "")
	case !w.Verify:
		return copied, nil
	}
	w.receipt.Verified = false
	theirs, err := w.f.Sum(ctx, remote, Whole)
	if err != nil || theirs == "" {
		return copied, err
	}
	ours, err := sumOfFile(w.local, copied.Size)
	if w.receipt.Verified = ours == theirs; err == nil && !w.receipt.Verified {
		err = ErrMismatch
	}
	return copied, err
}

// send has the server flush the file too. sftp leaves that out for a server that does not offer it.
func (w *sftpWrite) send(ctx context.Context, remote string) error {
	flags, resume := "", ""
	if w.Origin != nil && w.stage != nil && remote == w.stage.part {
		flags = "-p "
		if w.Size > SmallFile {
			if partial, _ := w.f.locate(ctx, remote); partial.Size > 0 && partial.Size < w.Size {
				resume, w.receipt.Resumed = "-a ", partial.Size
			}
		}
	}
	if w.f.session != nil {
		w.f.session.watchPut(w.report)
	}
	operands := flags + quoteLocal(w.local) + " " + quote(remote)
	err := w.f.do(ctx, "put -f "+resume+operands)
	if err == nil || WasCut(err) || w.canFlush(ctx) {
		return err
	}
	return w.f.do(ctx, "put "+operands)
}

// canFlush tells a disk that failed from a server that offers to flush and never does: it tries an empty file.
func (w *sftpWrite) canFlush(ctx context.Context) bool {
	empty := filepath.Join(w.scratch, "empty")
	return w.stage != nil && hole(empty, 0) == nil &&
		w.f.do(ctx, "put -f "+quoteLocal(empty)+" "+quote(w.stage.path+"/empty")) == nil
}

// sumOfFile returns the SHA-256 of a local file's first length bytes, or with [Whole] of all of it.
func sumOfFile(name string, length int64) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if length == Whole {
		return SumFrom(file)
	}
	return SumFrom(io.LimitReader(file, length))
}

// keepOwner gives a staged file the owner and group of old, where they differ from those that it has.
func (f *sftpFS) keepOwner(ctx context.Context, staged string, has, old Entry) error {
	var commands []string
	if has.Owner != old.Owner {
		commands = append(commands, "chown "+strconv.Itoa(old.UID)+" "+quote(staged))
	}
	if has.Group != old.Group {
		commands = append(commands, "chgrp "+strconv.Itoa(old.GID)+" "+quote(staged))
	}
	err := f.do(ctx, commands...)
	if err != nil && !WasCut(err) {
		return errForeignOwner
	}
	return err
}

// inherit gives a staged file its owner and mode.
func (f *sftpFS) inherit(ctx context.Context, w Write, old, staged Entry, receipt *Receipt) error {
	mode := staged.Mode
	if w.Origin != nil {
		mode = w.Origin.Mode
	}
	if old.Kind != "" {
		if f.modesUnknown {
			return needsInPlace(whyModesUnknown)
		}
		if err := f.keepOwner(ctx, staged.Name, staged, old); err != nil {
			return err
		}
		if w.Origin == nil {
			mode = 0
		}
		if mode = ReplacingMode(old.Mode, mode); mode != staged.Mode {
			if err := f.do(ctx, "chmod "+octal(mode)+" "+quote(staged.Name)); err != nil {
				return err
			}
			staged.Mode = mode
		}
	}
	return f.adjust(ctx, w, staged, mode, receipt)
}

// adjust applies a write's own owner and mode to a file that would otherwise have mode.
func (f *sftpFS) adjust(ctx context.Context, w Write, e Entry, mode uint32, receipt *Receipt) error {
	if why := f.chown(ctx, w.Owner, []string{e.Name}); why != "" {
		receipt.Unapplied = append(receipt.Unapplied, why)
	}
	if mode = w.Mode.Apply(mode, File); mode != e.Mode {
		if err := f.do(ctx, "chmod "+octal(mode)+" "+quote(e.Name)); WasCut(err) {
			return err
		} else if err != nil {
			receipt.Unapplied = append(receipt.Unapplied, unapplied("mode", err.Error()))
		}
	}
	return nil
}

// chown says why it failed, if it did.
func (f *sftpFS) chown(ctx context.Context, owner string, paths []string) string {
	var commands []string
	for i, id := range strings.FieldsFunc(owner, func(r rune) bool { return r == ':' }) {
		if _, err := strconv.ParseUint(id, 10, 32); err != nil {
			return "owner was not applied: SFTP takes users and groups only by number"
		}
		for _, path := range paths {
			commands = append(commands, []string{"chown ", "chgrp "}[i]+id+" "+quote(path))
		}
	}
	if err := f.do(ctx, commands...); err != nil {
		return "owner was not applied: " + err.Error()
	}
	return ""
}
