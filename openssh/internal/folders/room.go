package folders

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// logRoom is more than ssh logs for one login or channel.
const logRoom = 32 << 10

var logFiller [logRoom]byte

// checkRoom finds out whether dir can take a log by writing one, since free space says nothing of quotas.
// ssh ignores a failure to write its log.
func checkRoom(dir string) error {
	// A cleaner of temporary files may have taken the folder from a server that sat idle for days.
	_ = os.MkdirAll(dir, 0o700)
	path := filepath.Join(dir, "try-"+rand.Text()[:8])
	defer func() { _ = os.Remove(path) }()
	err := os.WriteFile(path, logFiller[:], 0o600)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return errors.New("the disk of " + dir + " on this machine takes no more data (" + failure.Err.Error() + ")")
	}
	return err
}

// withRoom returns a private folder that can take a log: the scratch folder or, while that is full, one on
// another disk. full says what is wrong with the scratch folder. dir is empty if no folder has room.
func (f *Folders) withRoom() (dir string, full error) {
	if full = checkRoom(f.Scratch); full == nil {
		return f.Scratch, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, candidate := range defaultFolders() {
		base, err := privateFolder(candidate, false)
		if err != nil {
			continue
		}
		other := f.overflow[base]
		if other == nil {
			other = &Folders{}
			if other.open(base) != nil {
				continue
			}
			f.overflow[base] = other
		}
		if checkRoom(other.Scratch) == nil {
			return other.Scratch, full
		}
	}
	return "", full
}

// Full says, as a clause, that the scratch folder's disk is full. It is empty if there is room.
func (f *Folders) Full() string {
	if full := checkRoom(f.Scratch); full != nil {
		return full.Error()
	}
	return ""
}

// NewLog returns a new path for a log, and tells note if it had to be on another disk. It fails if no disk has room,
// because only its log tells what became of an ssh.
func (f *Folders) NewLog(note func(...string)) (string, error) {
	dir, full := f.withRoom()
	if dir == "" {
		return "", NoRoom(full)
	}
	if full != nil {
		note("Free some space: " + full.Error() + ". Meanwhile ssh's logs go to " + filepath.Dir(dir) + ".")
	}
	return filepath.Join(dir, rand.Text()[:10]+LogSuffix), nil
}

// WithRoom returns a private folder that can take a log or another small file.
func (f *Folders) WithRoom() (string, error) {
	dir, full := f.withRoom()
	if dir == "" {
		return "", NoRoom(full)
	}
	return dir, nil
}

// MakeRoom lets a file beside a master's socket be written. On a full disk it becomes a link to a file elsewhere, which
// lasts as long as this process.
func (f *Folders) MakeRoom(path string, note func(...string)) error {
	// It is unlinked, not emptied, because a retired master may still be writing to it.
	_ = os.Remove(path)
	elsewhere, err := f.NewLog(note)
	if err != nil || filepath.Dir(elsewhere) == f.Scratch {
		return err
	}
	if err := os.Symlink(elsewhere, path); err != nil {
		return NoRoom(err)
	}
	return nil
}
