package openssh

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
func (f *folders) withRoom() (dir string, full error) {
	if full = checkRoom(f.scratch); full == nil {
		return f.scratch, nil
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
			other = &folders{}
			if other.open(base) != nil {
				continue
			}
			f.overflow[base] = other
		}
		if checkRoom(other.scratch) == nil {
			return other.scratch, full
		}
	}
	return "", full
}

// DiskProblem says, as a clause, that the control folder's disk is full. It is empty if there is room.
func (c *Client) DiskProblem() string {
	folders, err := c.folders()
	if err != nil {
		return ""
	}
	if full := checkRoom(folders.scratch); full != nil {
		return full.Error()
	}
	return ""
}

// logPath returns a new name for a log. It fails if no disk has room: only its log tells what became of an ssh.
func (l *link) logPath() (string, error) {
	dir, full := l.folders.withRoom()
	if dir == "" {
		return "", noRoom(full)
	}
	if full != nil {
		l.note("Free some space: " + full.Error() + ". Meanwhile ssh's logs go to " + filepath.Dir(dir) + ".")
	}
	return filepath.Join(dir, rand.Text()[:10]+logSuffix), nil
}

// newLogPath is logPath for a caller who goes on to [link.newLogin], which reports a lack of room.
func (l *link) newLogPath() string {
	if path, err := l.logPath(); err == nil {
		return path
	}
	return filepath.Join(l.folders.scratch, rand.Text()[:10]+logSuffix)
}

// makeRoomFor lets a file beside the master's socket be written. On a full disk it becomes a link to a file
// elsewhere, which lasts as long as this process.
func (l *link) makeRoomFor(suffix string) error {
	path := l.socket() + suffix
	// It is unlinked, not emptied, because a retired master may still be writing to it.
	_ = os.Remove(path)
	elsewhere, err := l.logPath()
	if err != nil || filepath.Dir(elsewhere) == l.folders.scratch {
		return err
	}
	if err := os.Symlink(elsewhere, path); err != nil {
		return noRoom(err)
	}
	return nil
}
