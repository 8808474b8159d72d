package openssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"ssh-mcp/internal/panics"
)

// maxLoginTime leaves a person time to find a phone or a security key.
const maxLoginTime = 5 * time.Minute

// attempt is one try at starting a master, shared by every caller who needs it.
type attempt struct {
	done   chan struct{}
	cancel context.CancelFunc
	login  atomic.Pointer[login] // set once this process's own ssh is running
	master *master
	err    error
	// person is nil unless someone is at a terminal for this login.
	person *Person
}

func (l *link) joinAttempt() *attempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.attempt != nil {
		return l.attempt
	}
	ctx, cancel := context.WithTimeout(l.client.life, maxLoginTime)
	a := &attempt{done: make(chan struct{}), cancel: cancel}
	started := l.client.spawn(func() {
		defer cancel()
		// The diagnosis of a login parses what servers and proxies said.
		a.err = panics.Catch(func() (err error) {
			a.master, err = l.startMaster(ctx, a)
			return err
		})
		l.mu.Lock()
		l.attempt, l.master, l.doubted = nil, a.master, false
		l.mu.Unlock()
		close(a.done)
	})
	if !started {
		a.err = errors.New("the server is shutting down")
		close(a.done)
		return a
	}
	l.attempt = a
	return a
}

// wait also returns, with the login still under way, when there is news that a person must act on.
// A caller who comes after that news was given waits for the person.
func (a *attempt) wait(ctx context.Context, l *link) (*master, error) {
	told := ""
	if login := a.login.Load(); login != nil {
		told = login.returned()
	}
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-a.done:
			return a.master, a.err
		case <-ticker.C:
			if login := a.login.Load(); login != nil && login.hasNews(told) {
				return nil, login.stillUnderWay(ctx)
			}
		case <-ctx.Done():
			if login := a.login.Load(); login != nil {
				return nil, login.stillUnderWay(ctx)
			}
			err := waitEnded(ctx, l.config.Target, CauseTimedOut, "another login was ahead of this one", "The login goes on: call again, or raise timeout.")
			err.Words = evidence{log: readLog(l.socket() + logSuffix), stderr: readLog(l.socket() + stderrSuffix)}.words()
			return nil, err
		}
	}
}

// startMaster logs in, unless another process does so first.
func (l *link) startMaster(ctx context.Context, a *attempt) (*master, error) {
	socket := l.socket()
	if err := os.MkdirAll(l.folders.scratch, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(socket + lockSuffix)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for another process's login to %s: %w", l.config.Target.Host, err)
	}
	defer func() { _ = lock.Close() }()
	_ = os.Chtimes(lock.Path(), time.Now(), time.Now())

	if m := findMaster(socket); m != nil {
		if !m.tooOld() {
			return m, nil
		}
		l.stopMaster(m)
	}
	// ssh -M on a dead socket stays connected with no socket at all.
	_, _, _ = os.Remove(socket), os.Remove(socket+forcedSuffix), os.Remove(socket+attendedSuffix)
	if err := cmp.Or(l.makeRoomFor(logSuffix), l.makeRoomFor(stderrSuffix)); err != nil {
		return nil, err
	}

	login, err := l.beginLogin(ctx, socket+logSuffix)
	if err != nil {
		return nil, err
	}
	defer login.close()
	if a.person != nil {
		a.person.attend(login)
	} else {
		login.prompts.resume = make(chan struct{}, 1)
	}
	if err := l.runMaster(ctx, a, login); err != nil {
		return nil, err
	}
	m := findMaster(socket)
	if m == nil {
		return nil, login.failed(ctx)
	}
	// Only the log tells of a forced command, which a probe would start.
	if !strings.Contains(readLog(login.logPath), loggedIn) && l.client.DiskProblem() != "" {
		l.stopMaster(m)
		return nil, noRoom(errors.New("the login's log was lost: " + l.client.DiskProblem()))
	}
	awaitKeyOptions(ctx, login.logPath)
	evidence := login.succeeded()
	if a.person != nil || evidence.asked.answered != "" {
		_ = os.WriteFile(socket+attendedSuffix, nil, 0o600)
	}
	if evidence.forcedCommand() {
		if err := os.WriteFile(socket+forcedSuffix, nil, 0o600); err != nil {
			l.stopMaster(m)
			return nil, err
		}
	}
	return m, nil
}

// runMaster returns when ssh has failed, or has logged in and gone to the background.
func (l *link) runMaster(ctx context.Context, a *attempt, login *login) error {
	// To ssh, 0 means for ever. The time then only bounds what a killed server leaves behind.
	persist := l.client.options.Persist
	if persist == 0 {
		persist = 10 * time.Minute
	}
	// Only -v, and not LogLevel, keeps a jump host's stderr and makes its ssh log too.
	args := append(login.args(), "-v", "-M", "-N", "-T", "-S", escapePercent(l.socket()),
		"-o", "ControlPersist="+strconv.Itoa(max(1, int(persist.Seconds()))), "--", l.config.Target.Host)
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	cmd, err := l.client.Command(ctx, "ssh", args...)
	if err != nil {
		return err
	}
	// A file, because the master keeps what it inherits for as long as it lives.
	stderr, err := os.OpenFile(l.socket()+stderrSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = stderr.Close() }()
	cmd.Stderr = stderr
	if a.person != nil {
		lendTerminal(cmd, l.config)
	}
	login.stderr = func() string { return readLog(stderr.Name()) }
	if err := login.start(cmd, kill); err != nil {
		return err
	}
	a.login.Store(login)

	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-exited:
			return nil
		case <-ticker.C:
			// A login on a terminal, or that of a process that was killed half-way, can take the socket.
			taken := findMaster(l.socket()) != nil
			evidence := login.evidence()
			login.advance(evidence)
			if a.person != nil {
				a.person.relay(evidence)
			}
			if (taken && !strings.Contains(evidence.log, loggedIn)) || strings.Contains(evidence.log, "disabling multiplexing") {
				kill()
			}
		}
	}
}

var softwareLine = regexp.MustCompile(`remote software version .*\n`)

// trimLogs cuts a master's logs now and then: they gain a few lines with every channel.
// The line that names the server's software stays.
func (l *link) trimLogs(m *master) {
	if l.channels.Add(1)%512 != 0 || m.borrowed {
		return
	}
	log, _ := os.ReadFile(m.socket + logSuffix)
	kept := 0
	if line := softwareLine.FindIndex(log); line != nil {
		kept = line[1]
	}
	_ = os.Truncate(m.socket+logSuffix, int64(kept))
	_ = os.Truncate(m.socket+stderrSuffix, 0)
}
