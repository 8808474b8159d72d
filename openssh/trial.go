package openssh

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"
)

// try runs an ssh that opens no session, and ends it once its log shows goal. It closes the login.
func (g *login) try(ctx context.Context, goal string, options ...string) (e evidence, reached bool, err error) {
	defer g.close()
	l := g.link
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	cmd, err := l.client.Command(running, "ssh", slices.Concat(options, g.args(), []string{"-v", "-N", "-T", "-S", "none", "--", l.config.Target.Host})...)
	if err != nil {
		return e, false, err
	}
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
	process.poll(ctx, func() bool {
		reached = strings.Contains(readLog(g.logPath), goal)
		return reached
	})
	e = g.evidence()
	kill()
	<-process.done
	return e, reached, nil
}

// Proof is what [Conn.Prove] found.
type Proof struct {
	// Reused is set when a master was there already. That shows nothing of the network.
	Reused bool
	// Key is the key that a new login's server accepted, if it was a key.
	Key string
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
	return Proof{Key: acceptedKey(e.log)}, nil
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
