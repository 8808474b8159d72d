package openssh

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	// maxSocketPath is macOS's limit, the lower one, less the suffix that ssh adds while it binds.
	maxSocketPath = 86
	keyLength     = 20
	scratchPrefix = "run-"
	secretName    = "secret"
)

// folders are where a client keeps sockets and logs.
type folders struct {
	// control is shared by the user's processes. It is empty when masters cannot be used.
	control string
	// noControl says why, unless the operator or the platform chose so.
	noControl string
	scratch   string
	lock      *flock.Flock

	mu sync.Mutex
	// overflow has the scratch folders that were made when this one was full, by their parent. mu guards it.
	overflow map[string]*folders
}

// defaultFolders come in an order that does not depend on the environment where it can be helped:
// a server whose client stripped TMPDIR must find the master that `ssh-mcp login` left.
func defaultFolders() []string {
	name := "ssh-mcp-" + strconv.Itoa(os.Geteuid())
	if !canMultiplex {
		return []string{filepath.Join(os.TempDir(), "ssh-mcp")}
	}
	return []string{"/tmp/" + name, filepath.Join(os.TempDir(), name), filepath.Join(Home(), ".cache", "ssh-mcp"), "/dev/shm/" + name}
}

func makeFolders(options Options) (*folders, error) {
	candidates := defaultFolders()
	if options.ControlDir != "" {
		candidates = append([]string{options.ControlDir}, candidates...)
	}
	var base string
	var problems []error
	holdsSockets := false
	for _, candidate := range candidates {
		dir, err := privateFolder(candidate, candidate == options.ControlDir)
		// Without the secret no master is there to be shared, so a full folder has nothing to offer.
		if err == nil && !hasSecret(dir) {
			err = checkRoom(dir)
		}
		if err == nil {
			if err = checkSockets(dir); err == nil {
				base, holdsSockets = dir, true
				break
			}
			if base == "" {
				base = dir
			}
		}
		problems = append(problems, err)
	}
	if base == "" {
		return nil, &Error{
			Cause:   CauseLocal,
			Problem: "there is no private folder to work in: " + strings.ReplaceAll(errors.Join(problems...).Error(), "\n", "; "),
			Next:    "Set SSH_MCP_CONTROL_DIR to a short path that this user can write.",
		}
	}
	f := &folders{overflow: map[string]*folders{}}
	switch {
	case options.NoMultiplex || !canMultiplex:
	case !holdsSockets || (options.ControlDir != "" && len(problems) > 0):
		f.noControl = problems[0].Error()
	default:
		f.control = base
	}
	if err := f.open(base); err != nil {
		return nil, noRoom(err)
	}
	return f, nil
}

// privateFolder makes dir, or checks that it is ours alone. A shared folder that the operator
// chose is left as it is, and a private one is made inside it.
func privateFolder(dir string, chosen bool) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	info, err := os.Lstat(dir)
	switch {
	case err != nil:
		return "", err
	case info.IsDir() && isPrivate(info):
		return dir, nil
	case chosen:
		return privateFolder(filepath.Join(dir, "ssh-mcp-"+strconv.Itoa(os.Geteuid())), false)
	}
	return "", fmt.Errorf("%s is not a folder that only this user can open", dir)
}

func checkSockets(dir string) error {
	if strings.Contains(dir, "${") {
		return fmt.Errorf("ssh would expand the variable in %s", dir)
	}
	if len(dir)+1+keyLength > maxSocketPath {
		return fmt.Errorf("%s is longer than the %d bytes that a socket's folder may have", dir, maxSocketPath-1-keyLength)
	}
	socket, err := new(net.ListenConfig).Listen(context.Background(), "unix", filepath.Join(dir, "try-"+rand.Text()[:8]))
	if err != nil {
		return fmt.Errorf("%s cannot hold a socket: %w", dir, err)
	}
	return socket.Close()
}

func (f *folders) open(base string) error {
	// Sweeping and making are exclusive, or a folder could be swept before its owner has locked it.
	setUp := flock.New(filepath.Join(base, "lock"))
	if err := setUp.Lock(); err != nil {
		return err
	}
	defer func() { _ = setUp.Close() }()
	sweep(base)

	f.scratch = filepath.Join(base, scratchPrefix+rand.Text()[:6])
	if err := os.Mkdir(f.scratch, 0o700); err != nil {
		return err
	}
	f.lock = flock.New(filepath.Join(f.scratch, "lock"))
	return f.lock.Lock()
}

// secret keys the hash that names a socket, so that the name gives no hold on a password. It is read
// afresh, because a cleaner of temporary files can take the folder from a server that sits idle, and
// then another process, or another user, makes the next.
func (f *folders) secret() ([]byte, error) {
	base, err := privateFolder(filepath.Dir(f.scratch), false)
	if err != nil {
		return nil, &Error{Cause: CauseLocal, Problem: err.Error(), Next: "Restart this server."}
	}
	path := filepath.Join(base, secretName)
	if secret, _ := os.ReadFile(path); len(secret) > 0 {
		return secret, nil
	}
	setUp := flock.New(filepath.Join(base, "lock"))
	if err := setUp.Lock(); err != nil {
		return nil, noRoom(err)
	}
	defer func() { _ = setUp.Close() }()
	secret, _ := os.ReadFile(path)
	if len(secret) == 0 {
		secret = []byte(rand.Text())
		if err := os.WriteFile(path, secret, 0o600); err != nil {
			return nil, noRoom(err)
		}
	}
	return secret, nil
}

func hasSecret(base string) bool {
	info, err := os.Stat(filepath.Join(base, secretName))
	return err == nil && info.Size() > 0
}

func noRoom(err error) error {
	return &Error{Cause: CauseLocal, Problem: err.Error(), Next: "Free some space there, or set SSH_MCP_CONTROL_DIR to another folder."}
}

func (f *folders) close() {
	_ = f.lock.Close()
	_ = os.RemoveAll(f.scratch)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, other := range f.overflow {
		other.close()
	}
}

// sweep removes the scratch folders of processes that were killed, and the logs of masters that
// have ended. It knows both by their exact names, for the operator's folder may hold other things.
func sweep(base string) {
	entries, _ := os.ReadDir(base)
	for _, entry := range entries {
		path := filepath.Join(base, entry.Name())
		key, isLock := strings.CutSuffix(entry.Name(), lockSuffix)
		switch {
		case entry.IsDir() && strings.HasPrefix(entry.Name(), scratchPrefix) && len(entry.Name()) == len(scratchPrefix)+6:
			whileUnlocked(filepath.Join(path, "lock"), func() { _ = os.RemoveAll(path) })
		case isLock && len(key) == keyLength && isOlder(path, time.Hour):
			socket := filepath.Join(base, key)
			whileUnlocked(path, func() {
				if !listens(socket) {
					removeMasterFiles(socket)
				}
			})
		}
	}
}

func whileUnlocked(path string, work func()) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	if locked, _ := lock.TryLock(); locked {
		work()
		_ = lock.Close()
	}
}

// isOlder is true of a file that is absent.
func isOlder(path string, age time.Duration) bool {
	info, err := os.Stat(path)
	return err != nil || time.Since(info.ModTime()) > age
}
