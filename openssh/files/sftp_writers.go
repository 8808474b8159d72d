package files

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// writer is one write through SFTP. What it leaves on a host or as a backup has its token in the name.
// SFTP cannot tell whether a writer lives, so each holds a lock on a local file, which the user's other processes
// on this machine can test.
type writer struct {
	token string
	// mark is nil if the file could not be made. Others then go by the age of what they find.
	mark *flock.Flock
}

// liveness is what is known of another writer.
type liveness int

const (
	// elsewhere is a writer of another machine or user, or a script.
	elsewhere liveness = iota
	living
	dead
)

const (
	tokenLength = 10
	// markLifetime is long past the age at which a writer counts as dead without its mark.
	markLifetime = 24 * time.Hour
)

// sharedFolder returns the path of a local folder that the user's processes share, and that outlives them.
func (a *access) sharedFolder(name string) (string, error) {
	scratch, err := a.host.Client().ScratchDir()
	return filepath.Join(filepath.Dir(scratch), name), err
}

// markPath returns the path of a file to lock. Its folder exists.
func (a *access) markPath(name string) (string, error) {
	folder, err := a.sharedFolder("writers")
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, name), os.MkdirAll(folder, 0o700)
}

func (a *access) newWriter() *writer {
	w := &writer{token: rand.Text()[:tokenLength]}
	name, err := a.markPath(w.token)
	if err != nil {
		return w
	}
	marks, _ := os.ReadDir(filepath.Dir(name))
	for _, mark := range marks {
		info, err := mark.Info()
		if err == nil && time.Since(info.ModTime()) > markLifetime && a.liveness(mark.Name()) == dead {
			_ = os.Remove(filepath.Join(filepath.Dir(name), mark.Name()))
		}
	}
	mark := flock.New(name)
	if locked, _ := mark.TryLock(); locked {
		w.mark = mark
	} else {
		_ = os.Remove(name)
	}
	return w
}

// end releases the mark. If the writer left something behind, the mark stays to prove it dead.
func (w *writer) end(leftSomething bool) {
	if w.mark == nil {
		return
	}
	_ = w.mark.Close()
	if !leftSomething {
		_ = os.Remove(w.mark.Path())
	}
}

func (a *access) liveness(token string) liveness {
	name, err := a.markPath(token)
	if err != nil || !filepath.IsLocal(token) || filepath.Base(name) != token {
		return elsewhere
	}
	probe := flock.New(name, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	switch free, err := probe.TryRLock(); {
	case err != nil:
		return elsewhere
	case free:
		return dead
	}
	return living
}

// lockHere makes this machine's writers of one file take turns, where no claim can be made beside it.
func (f *sftpFS) lockHere(ctx context.Context, name string) (unlock func(), err error) {
	mark, err := f.markPath(f.fileKey(name))
	if err != nil {
		return nil, err
	}
	if err := os.Chtimes(mark, time.Time{}, time.Now()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, f.lockPatience())
	defer cancel()
	lock := flock.New(mark)
	if _, err := lock.TryLockContext(ctx, lockPause); errors.Is(err, context.DeadlineExceeded) {
		return nil, f.lockedOut(mark)
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// fileKey is the same for one real path on one host, under any alias of it.
func (f *sftpFS) fileKey(name string) string {
	config := f.host.Config
	return digest(config.Get("user") + "@" + config.Address() + ":" + name)
}
