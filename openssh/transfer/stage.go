package transfer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"ssh-mcp/openssh/files"
)

// stage is a private local folder, locked for as long as its process lives.
type stage struct {
	path string
	lock *flock.Flock
	// keep leaves it for a later call.
	keep bool
}

// openStage makes a stage in folder for target. Stages that dead calls left for the same target go,
// but the partial file of one with the same identity is taken over.
func openStage(folder, target, identity string) (*stage, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	key := files.StageName(filepath.ToSlash(target)) + "-"
	path, err := os.MkdirTemp(folder, key+identity+"-")
	if err != nil {
		return nil, fmt.Errorf("the local folder %s cannot be written: %w", folder, errors.Unwrap(err))
	}
	s := &stage{path: path, lock: flock.New(filepath.Join(path, "lock"))}
	// Where a file system has no locks, no stage is ever taken for dead.
	_, _ = s.lock.TryLock()
	siblings, _ := os.ReadDir(folder)
	for _, sibling := range siblings {
		old := &stage{path: filepath.Join(folder, sibling.Name())}
		if strings.HasPrefix(sibling.Name(), key) && old.path != path && old.claim(sibling) {
			if strings.HasPrefix(sibling.Name(), key+identity+"-") {
				_ = os.Rename(old.part(), s.part())
			}
			old.close()
		}
	}
	return s, nil
}

// claim reports whether a stage is this user's and dead, and then holds its lock.
func (s *stage) claim(found fs.DirEntry) bool {
	info, err := found.Info()
	if err != nil || !info.IsDir() {
		return false
	}
	if uid, _, _ := ownership(info); uid != os.Geteuid() {
		return false
	}
	s.lock = flock.New(filepath.Join(s.path, "lock"))
	// An empty stage may have been made a moment ago, and be about to be locked.
	if content, _ := os.ReadDir(s.path); len(content) < 2 && time.Since(info.ModTime()) < time.Minute {
		return false
	}
	locked, _ := s.lock.TryLock()
	return locked
}

func (s *stage) part() string { return filepath.Join(s.path, "part") }

// resume readies the partial file for a source of that size, and returns how much of it is there.
func (s *stage) resume(size int64) (int64, error) {
	info, err := os.Stat(s.part())
	if err != nil || size <= files.SmallFile || info.Size() > size || os.Chmod(s.part(), 0o600) != nil {
		return 0, errors.Join(os.RemoveAll(s.part()), os.WriteFile(s.part(), nil, 0o600))
	}
	// sftp complains of a download with nothing left to fetch.
	have := min(info.Size(), size-1)
	return have, os.Truncate(s.part(), have)
}

func (s *stage) close() {
	_ = s.lock.Close()
	if !s.keep {
		_ = os.RemoveAll(s.path)
	}
}

// finish gives a staged file or folder the mode and time of e.
func finish(staged string, e files.Entry) error {
	// Some file systems keep no modes, and there a copy is still worth having.
	_ = os.Chmod(staged, fileMode(e.Mode))
	if e.Modified.IsZero() {
		return nil
	}
	return os.Chtimes(staged, time.Time{}, e.Modified)
}

// inherit gives a staged file the owner and mode of old.
func inherit(staged string, old files.Entry) error {
	info, err := os.Lstat(staged)
	if err != nil {
		return err
	}
	if uid, gid, _ := ownership(info); (uid != old.UID || gid != old.GID) && os.Chown(staged, old.UID, old.GID) != nil {
		return fmt.Errorf("the local file %s has an owner or group that its replacement cannot be given, so nothing was replaced. Remove it, or choose another path", files.Shown(old.Name))
	}
	_ = os.Chmod(staged, fileMode(old.Mode))
	return nil
}
