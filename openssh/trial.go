package openssh

import (
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"time"
)

// try runs an ssh that opens no session, until it has logged in or failed, and reports whether it came as far as
// the log line goal. Where the log can be read meanwhile, ssh is ended at that line. It closes the login.
func (g *login) try(ctx context.Context, goal string, options ...string) (e evidence, reached bool, err error) {
	defer g.close()
	l := g.link
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	word := rand.Text()
	args := slices.Concat(options, announceLogin(word), g.args(), []string{"-v", "-N", "-T", "-S", "none"})
	cmd, err := l.client.Command(running, "ssh", append(args, "--", l.config.Target.Host)...)
	if err != nil {
		return e, false, err
	}
	announced, stdout, err := os.Pipe()
	if err != nil {
		return e, false, err
	}
	defer func() { _, _ = announced.Close(), stdout.Close() }()
	cmd.Stdout, cmd.Env = stdout, append(cmd.Env, l.announcerEnv()...)
	stderr, err := os.OpenFile(g.logPath+stderrSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return e, false, err
	}
	defer func() { _, _, _ = stderr.Close(), os.Remove(stderr.Name()), os.Remove(g.logPath) }()
	cmd.Stderr, g.stderr = stderr, func() string { return readLog(stderr.Name()) }
	if err := g.start(cmd, kill); err != nil {
		return e, false, err
	}
	process := &Channel{done: make(chan struct{})}
	go func() { _ = cmd.Wait(); close(process.done) }()
	entered := awaitLine(announced, word)
	process.poll(ctx, func() bool {
		select {
		case reached = <-entered:
		default:
			reached = strings.Contains(readLog(g.logPath), goal)
		}
		return reached
	})
	if reached {
		awaitKeyOptions(ctx, g.logPath)
	}
	e = g.evidence()
	kill()
	<-process.done
	e.log = readLog(g.logPath)
	return e, reached || strings.Contains(e.log, goal), nil
}

// Proof is what [Conn.Prove] found.
type Proof struct {
	// Reused is set when a master was there already. That shows nothing of the network.
	Reused bool
	// Key is the key that a new login's server accepted, if it was a key.
	Key string
	// MayForce is set without masters, where [Login] tells nothing, if the key has a forced command or the log
	// did not show that it has none.
	MayForce bool
}

// Prove logs in unless a master is running, and runs nothing on the host.
func (c *Conn) Prove(ctx context.Context) (Proof, error) {
	l := c.link
	if c.Multiplexed() {
		if m := l.currentMaster(); m != nil && listens(m.socket) {
			return Proof{Reused: true}, nil
		} else if m != nil {
			l.forget(m)
		}
		err := c.LogIn(ctx)
		return Proof{Key: acceptedKey(readLog(l.socket() + logSuffix))}, err
	}
	login, err := l.beginLogin(ctx, l.newLogPath())
	if err != nil {
		return Proof{}, err
	}
	e, reached, err := login.try(ctx, loggedIn)
	if err != nil {
		return Proof{}, err
	}
	if !reached {
		return Proof{}, login.failedWith(ctx, e)
	}
	l.note(e.hostKeyNotes()...)
	unknown := e.log == "" || (namesKeyOptions(e.log) && !strings.Contains(e.log, keyOptions))
	return Proof{Key: acceptedKey(e.log), MayForce: unknown || e.forcedCommand()}, nil
}

// Status is what this process knows of one connection.
type Status struct {
	Target Target
	// Since is when its master logged in. It is zero where there is none.
	Since time.Time
	// Channels counts those that this process has opened.
	Channels int64
	// Failure is that of the last login, or nil.
	Failure *Error
}

func (l *link) status() Status {
	status := Status{Target: l.config.Target, Channels: l.channels.Load(), Failure: l.lastFailure().Error}
	if l.folders.control != "" {
		if m := l.currentMaster(); m != nil && listens(m.socket) {
			status.Since = m.info.ModTime()
		}
	}
	return status
}

// Status starts no login.
func (c *Conn) Status() Status { return c.link.status() }

// Connections returns the status of each connection in the pool, by host.
func (c *Client) Connections() []Status {
	var all []Status
	for _, l := range c.pool.all() {
		all = append(all, l.status())
	}
	slices.SortFunc(all, func(a, b Status) int { return strings.Compare(a.Target.Host, b.Target.Host) })
	return all
}

// Sharing returns the folder of the masters' sockets, or else why there are no masters.
func (c *Client) Sharing() (dir, whyNot string, err error) {
	folders, err := c.folders()
	if err != nil {
		return "", "", err
	}
	return folders.control, folders.noControl, nil
}

// Forget drops what was learnt of hosts and of failed logins. Masters stay.
func (c *Client) Forget() {
	c.AllowRetry()
	for _, l := range c.pool.all() {
		l.learnt.Clear()
		l.dropSpares()
	}
}

// GiveUpLogin ends a login that is under way, and reports whether there was one.
func (c *Conn) GiveUpLogin(ctx context.Context) bool {
	c.link.mu.Lock()
	a := c.link.attempt
	c.link.mu.Unlock()
	if a == nil {
		return false
	}
	a.cancel()
	select {
	case <-a.done:
	case <-ctx.Done():
	}
	return true
}
