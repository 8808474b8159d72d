package openssh

import (
	"context"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

const (
	// maxMasterAge makes a revoked key or an expired certificate count in the end.
	maxMasterAge = 8 * time.Hour
	// controlPatience is how long a master gets to answer on its own socket.
	controlPatience = 2 * time.Second

	// The files beside a master's socket.
	lockSuffix     = ".lock"     // held while logging in or retiring
	logSuffix      = ".log"      // ssh's own log
	stderrSuffix   = ".stderr"   // the banner, and what jump hosts and proxies print
	forcedSuffix   = ".forced"   // present when the key has a forced command
	attendedSuffix = ".attended" // present when a person helped with the login
	failedSuffix   = ".failed"   // the last failed login
	refusedSuffix  = ".refused"  // touched when any process is refused a channel
)

// master is one ssh -M process, known by its socket.
type master struct {
	socket string
	// info tells this master from a later one at the same path.
	info     fs.FileInfo
	borrowed bool
}

// findMaster returns the master that listens at socket, or nil.
func findMaster(socket string) *master {
	info, err := os.Lstat(socket)
	if err != nil || !listens(socket) {
		return nil
	}
	return &master{socket: socket, info: info}
}

func listens(socket string) bool {
	conn, err := (&net.Dialer{Timeout: controlPatience}).DialContext(context.Background(), "unix", socket)
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

func removeMasterFiles(socket string) {
	for _, suffix := range []string{"", logSuffix, stderrSuffix, forcedSuffix, attendedSuffix, failedSuffix, refusedSuffix, lockSuffix} {
		_ = os.Remove(socket + suffix)
	}
}

// inPlace reports whether the socket is still this master's. A killed master leaves its socket in place.
func (m *master) inPlace() bool {
	info, err := os.Lstat(m.socket)
	return err == nil && os.SameFile(info, m.info) && info.ModTime().Equal(m.info.ModTime())
}

func (m *master) tooOld() bool {
	return !m.borrowed && time.Since(m.info.ModTime()) > maxMasterAge
}

// muxArgs make an ssh that uses this master or fails. It reads no config, so it runs no Match exec,
// and its ProxyCommand keeps it from logging in by itself when the master will not serve it.
func (m *master) muxArgs() []string {
	return []string{"-F", os.DevNull, "-S", escapePercent(m.socket), "-o", "ProxyCommand=false"}
}

// socket is where our own master for this link listens. Without masters it still prefixes the link's files.
func (l *link) socket() string {
	if l.folders.control == "" {
		return filepath.Join(l.folders.scratch, l.key)
	}
	return filepath.Join(l.folders.control, l.key)
}

// control sends a master one of ssh's -O commands.
func (l *link) control(m *master, command string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), controlPatience)
	defer cancel()
	cmd, err := l.client.Command(ctx, "ssh", append(m.muxArgs(), "-O", command, "--", l.config.Target.Host)...)
	if err != nil {
		return "", err
	}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

var masterPID = regexp.MustCompile(`pid=(\d+)`)

// check returns the process id of a master that still serves, or 0. It proves nothing of the network.
func (l *link) check(m *master) int {
	output, err := l.control(m, "check")
	match := masterPID.FindStringSubmatch(output)
	if err != nil || match == nil || !m.inPlace() {
		return 0
	}
	pid, _ := strconv.Atoi(match[1])
	return pid
}

// ensureMaster returns a master to use, joining or starting a login where there is none.
func (l *link) ensureMaster(ctx context.Context) (*master, error) {
	if m := l.currentMaster(); m != nil {
		return m, nil
	}
	return l.joinAttempt().wait(ctx, l)
}

// currentMaster returns the master that is already there: the one in use, another process's, or the user's own.
func (l *link) currentMaster() *master {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.master != nil && l.master.inPlace() && !l.master.tooOld() {
		return l.master
	}
	l.master, l.doubted = nil, false
	if own := findMaster(l.socket()); own != nil && !own.tooOld() && loginSettled(own.socket) {
		l.master = own
	} else if path := l.config.Get("controlpath"); path != "" && !l.config.Target.hasCredentials() && (l.shunned == nil || !l.shunned.inPlace()) {
		if l.master = findMaster(path); l.master != nil {
			l.master.borrowed = true
		}
	}
	return l.master
}

// forget makes the next call look for a master afresh.
func (l *link) forget(m *master) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.master == m {
		l.master = nil
	}
}

// retire takes a master out of use for every process. Commands that run on it go on, and it ends
// after the last. The user's own master is only left alone.
func (l *link) retire(m *master) {
	l.dropSpares()
	if m.borrowed {
		l.mu.Lock()
		l.shunned = m
		l.mu.Unlock()
	} else {
		// A lock that stays taken belongs to a login, which has dealt with this master already.
		ctx, cancel := context.WithTimeout(context.Background(), controlPatience)
		defer cancel()
		lock := flock.New(m.socket + lockSuffix)
		if locked, _ := lock.TryLockContext(ctx, 5*time.Millisecond); locked {
			l.stopMaster(m)
			_ = lock.Close()
		}
	}
	l.forget(m)
}

// stopMaster needs the socket's lock.
func (l *link) stopMaster(m *master) {
	if m.inPlace() {
		_, _ = l.control(m, "stop")
	}
	if m.inPlace() {
		_ = os.Remove(m.socket)
	}
}

func (l *link) retireCurrent() {
	l.mu.Lock()
	m := l.master
	l.mu.Unlock()
	if m != nil {
		l.retire(m)
	}
}

// Retire makes the next call log in afresh, and reports whether there was a master to leave.
// No running command is cut.
func (c *Conn) Retire() bool {
	c.link.learnt.Clear()
	if !c.Multiplexed() {
		return false
	}
	m := c.link.currentMaster()
	if m != nil {
		c.link.retire(m)
	}
	return m != nil
}

// Doubt records that the host did not answer. If the next channel is not answered promptly either,
// the link counts as frozen and is replaced.
func (c *Conn) Doubt() {
	c.link.dropSpares()
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	c.link.doubted = true
}

// Login describes the login that a connection's channels share.
type Login struct {
	// Since tells one login from the next. It is zero when there is none.
	Since  time.Time
	Socket string
	// Borrowed is set for a master at the user's own ControlPath.
	Borrowed bool
	// ForcedCommand is set when the key that logged in may run one command only.
	ForcedCommand bool
	// Attended is set when a person helped, as with a one-time code, so that a new login would need them again.
	Attended bool
}

// Login returns the present login. It starts none.
func (c *Conn) Login() Login {
	if !c.Multiplexed() {
		return Login{}
	}
	m := c.link.currentMaster()
	if m == nil {
		return Login{}
	}
	login := Login{Since: m.info.ModTime(), Socket: m.socket, Borrowed: m.borrowed}
	if !m.borrowed {
		login.ForcedCommand, login.Attended = exists(m.socket+forcedSuffix), exists(m.socket+attendedSuffix)
	}
	return login
}

// MasterPID returns the process id of the present master, or 0.
func (c *Conn) MasterPID() int {
	if !c.Multiplexed() {
		return 0
	}
	if m := c.link.currentMaster(); m != nil {
		return c.link.check(m)
	}
	return 0
}
