package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// sftpWrite is one try to write a file through SFTP.
type sftpWrite struct {
	Write
	f       *sftpFS
	receipt Receipt
	// local holds all that the target is to hold, and scratch is a folder for more local files.
	local, scratch string
	// stage is nil for a write in place in a folder that cannot be written.
	stage  *sftpStage
	staged Entry
}

// commit is the one way by which a write, an edit or an upload changes its target through SFTP. Under the lock it
// looks at the target again, compares it with what is expected, and puts the content in place.
func (w *sftpWrite) commit(ctx context.Context, name string) error {
	change := func() error {
		old, err := w.f.target(ctx, name, w.Write)
		if err == nil && w.Expect != "" {
			err = checkExpected(ctx, w.f, w.Write)
		}
		if old.Kind != "" {
			w.receipt.Replaced = &old
		}
		switch {
		case err != nil:
			return err
		case w.stage == nil || (w.Placement == InPlace && old.Kind != ""):
			return w.overwrite(ctx, old)
		case w.Placement == Append:
			return w.extend(ctx, old)
		}
		if err := w.f.inherit(ctx, w.Write, old, w.staged, &w.receipt); err != nil {
			return err
		}
		return w.rename(ctx, old)
	}
	if w.stage != nil {
		return w.stage.locked(ctx, path.Dir(name), change)
	}
	unlock, err := w.f.lockHere(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}

// errOvertaken ends an append whose file another program has changed or made since it was fetched.
var errOvertaken = errors.New("nothing was written: another program keeps writing to the file, " +
	"and an append through SFTP would drop what it adds")

// extend appends by replacing the file with a longer one, since sftp cannot write at a file's end as that moves.
func (w *sftpWrite) extend(ctx context.Context, old Entry) error {
	var fetched int64
	if old.Kind != "" {
		if err := w.f.get(ctx, old.Name, w.local); err != nil {
			return err
		}
		info, err := os.Stat(w.local)
		if err != nil {
			return err
		}
		fetched = info.Size()
	}
	if err := w.addContent(); err != nil {
		return err
	}
	staged, err := w.put(ctx, w.stage.part)
	if err != nil {
		return err
	}
	if err := w.f.inherit(ctx, w.Write, old, staged, &w.receipt); err != nil {
		return err
	}
	if now, err := w.f.locate(ctx, old.Name); WasCut(err) {
		return err
	} else if now.Kind != old.Kind || now.Size != fetched {
		return errOvertaken
	}
	return w.rename(ctx, old)
}

func (w *sftpWrite) rename(ctx context.Context, old Entry) error {
	command := "rename "
	if w.Exclusive {
		// The protocol's own rename replaces nothing.
		command = "rename -l "
	}
	err := w.f.do(ctx, command+quote(w.stage.part)+" "+quote(old.Name))
	if WasCut(err) {
		return unsure(err)
	} else if err == nil {
		return nil
	}
	if _, gone := w.f.locate(ctx, w.stage.part); errors.Is(gone, fs.ErrNotExist) {
		return errStageLost
	}
	switch now, _ := w.f.locate(ctx, old.Name); {
	case now.Kind != "" && w.Exclusive:
		return ErrExists
	case now.Kind != "":
		return needsInPlace("the server would not rename a file over it, " +
			"as with a mount point or a server that has no atomic rename")
	}
	return err
}

// overwrite writes into the file itself. The backup is on the disk before the first byte changes, and is removed
// only once the file is known to be whole.
func (w *sftpWrite) overwrite(ctx context.Context, old Entry) error {
	kept, err := w.f.backUp(ctx, old.Name)
	if err != nil {
		return fmt.Errorf("nothing was written, because no backup could be made: %w", err)
	}
	ctx = context.WithoutCancel(ctx)
	written, err := w.put(ctx, old.Name)
	if err == nil {
		kept.discard()
		return w.f.adjust(ctx, w.Write, written, written.Mode, &w.receipt)
	}
	if w.f.do(ctx, "put "+quoteLocal(kept.path)+" "+quote(old.Name)) == nil || w.stillHolds(ctx, old.Name, kept.path) {
		kept.discard()
		return fmt.Errorf("nothing was written: %w", err)
	}
	kept.leave()
	return partlyDoneError{fmt.Errorf("the write failed (%w), and the old content could not be put back. "+
		"It is on this machine, in %s", err, Shown(kept.path))}
}

// stillHolds reports whether a remote file is seen to have the content of a local one.
func (w *sftpWrite) stillHolds(ctx context.Context, remote, local string) bool {
	again := filepath.Join(w.scratch, "again")
	if w.f.lost || w.f.get(ctx, remote, again) != nil {
		return false
	}
	theirs, theirErr := sumOfFile(again, Whole)
	ours, ourErr := sumOfFile(local, Whole)
	return theirErr == nil && ourErr == nil && theirs == ours
}
