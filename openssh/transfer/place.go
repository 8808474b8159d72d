package transfer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"ssh-mcp/openssh/files"
)

// placeFile puts the download of one file, whose source is e, in the place of old. It calls keep just before.
func placeFile(staged string, e, old files.Entry, job Job, keep func()) error {
	if err := flush(staged); err != nil {
		return fmt.Errorf("nothing was replaced: %w", err)
	}
	// sftp has set the time to the second, which its listing could not tell.
	if e.Mode &= 0o777; e.Precision > 0 {
		e.Modified = time.Time{}
	}
	if err := finish(staged, e); err != nil {
		return err
	}
	if old.Kind == files.File {
		old.Mode = files.ReplacingMode(old.Mode, e.Mode)
		if err := inherit(staged, old); err != nil {
			return err
		}
	}
	if job.Keeper.Active() {
		keep()
	}
	if job.Overwrite {
		return os.Rename(staged, old.Name)
	}
	// A link, unlike a rename, replaces nothing. Where the file system has none, a look must do.
	if os.Link(staged, old.Name) == nil {
		return nil
	}
	if _, err := os.Lstat(old.Name); !errors.Is(err, fs.ErrNotExist) {
		return files.At(old.Name, files.ErrExists)
	}
	return os.Rename(staged, old.Name)
}

// flush writes a file to the disk, unless its file system has no way to.
func flush(name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err = file.Sync(); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		err = nil
	}
	return errors.Join(err, file.Close())
}

// placeTree puts a staged download in place.
func placeTree(c files.Commit, box *inbox, local *localTree) error {
	for _, e := range c.Remove {
		// Another download may have been first.
		if err := os.Remove(local.path(e.Name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return files.HalfCommitted(err)
		}
	}
	for i, name := range c.Move {
		err := errors.Unwrap(os.Rename(box.path(name), local.path(name)))
		if err == nil {
			continue
		}
		if hasFolder(filepath.Split(local.path(name))) {
			err = files.ErrAppeared
		}
		if err = files.At(local.path(name), err); i+len(c.Remove) == 0 {
			return fmt.Errorf("%w\nNothing was replaced", err)
		}
		return files.HalfCommitted(err)
	}
	for _, e := range c.Modes {
		_ = os.Chmod(local.path(e.Name), fileMode(e.Mode))
	}
	return nil
}

// hasFolder reports whether parent holds a folder of exactly that name, and not one in another case.
func hasFolder(parent, name string) bool {
	children, _ := os.ReadDir(parent)
	return slices.ContainsFunc(children, func(e fs.DirEntry) bool { return e.IsDir() && e.Name() == name })
}

// handDown makes a staged folder give what is made in it the group that the real folder would.
// Only a member of a group, or root, can do so.
func handDown(staged string, actual files.Entry) {
	if actual.Mode&setgid != 0 {
		_ = os.Chown(staged, -1, actual.GID)
	}
	if info, err := os.Lstat(staged); err == nil && localEntry(staged, info).Mode&setgid != actual.Mode&setgid {
		_ = os.Chmod(staged, fileMode(0o700|actual.Mode&setgid))
	}
}

// inheritedSetgid returns the setgid bit that a new folder at this path gets from the nearest one above it.
func inheritedSetgid(name string) uint32 {
	for parent := filepath.Dir(name); parent != name; name, parent = parent, filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil {
			return localEntry(parent, info).Mode & setgid
		}
	}
	return 0
}
