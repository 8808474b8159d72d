package openssh

import (
	"slices"
	"time"
)

const (
	spareLife = time.Minute
	// spareCheck is how often a spare looks whether some process has been refused a channel.
	spareCheck = 400 * time.Millisecond
	// maxSpares leaves a server with the default MaxSessions room for others.
	maxSpares = 6
	// burstSpan is how close together commands start when a client sends them as one batch.
	burstSpan = 200 * time.Millisecond
)

// spare is a channel opened ahead of need. It saves the next call a round trip, two process starts
// and the login shell's rc file.
type spare struct {
	channel *Channel
	command string
	// opened has no monotonic reading: that clock stops while a laptop sleeps.
	opened time.Time
	gone   chan struct{}
}

func (s *spare) expired() bool {
	return time.Since(s.opened).Abs() > spareLife
}

// burst counts commands that started together.
type burst struct {
	began         time.Time
	running, peak int
}

// SpareAfter is called as a command starts, and its result when the command has ended. That opens
// channels in the background for the next [Conn.Open] of the inert command: as many as were just in
// use at once, and none on a borrowed master or while sessions are scarce.
//
// Spares from before the end are dropped, because the command may have changed what their rc files read.
func (c *Conn) SpareAfter(inert string) (ended func()) {
	l := c.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.burst == nil || l.burst.running == 0 || time.Since(l.burst.began) > burstSpan {
		l.burst = &burst{began: time.Now()}
	}
	own := l.burst
	own.running++
	own.peak = max(own.peak, own.running)
	return func() {
		l.dropSpares()
		l.mu.Lock()
		defer l.mu.Unlock()
		own.running--
		if m, latest := l.master, l.burst; m != nil && !m.borrowed && !l.doubted && latest.running == 0 {
			wanted := min(latest.peak, maxSpares)
			l.client.spawn(func() {
				for l.openSpare(m, inert, latest, wanted) {
				}
			})
		}
	}
}

func (l *link) sessionsScarce() bool {
	return !isOlder(l.socket()+refusedSuffix, spareLife)
}

// openSpare adds one, unless there are enough or another command has started since after. A call
// that comes while ssh starts waits for that spare, and does not start a second channel.
func (l *link) openSpare(m *master, command string, after *burst, wanted int) bool {
	l.sparesMu.Lock()
	defer l.sparesMu.Unlock()
	l.mu.Lock()
	current := l.master == m && l.burst == after
	l.mu.Unlock()
	if !current || len(l.spares) >= wanted || l.sessionsScarce() || l.client.life.Err() != nil {
		return false
	}
	channel, err := l.startOn(m, Spec{Command: command})
	if err != nil {
		return false
	}
	s := &spare{channel: channel, command: command, opened: time.Now().Round(0), gone: make(chan struct{})}
	if !l.client.spawn(func() { l.tendSpare(s) }) {
		channel.Close()
		return false
	}
	l.spares = append(l.spares, s)
	return true
}

func (l *link) tendSpare(s *spare) {
	ticker := time.NewTicker(spareCheck)
	defer ticker.Stop()
	for {
		select {
		case <-s.gone:
			return
		case <-ticker.C:
			if !s.expired() && !l.sessionsScarce() && s.channel.master.inPlace() {
				continue
			}
		case <-s.channel.done:
		case <-l.client.life.Done():
		}
		if l.removeSpare(func(held *spare) bool { return held == s }) != nil {
			s.channel.Close()
		}
		return
	}
}

// removeSpare takes the oldest spare that is wanted from the link, if there is one.
func (l *link) removeSpare(wanted func(*spare) bool) *spare {
	l.sparesMu.Lock()
	defer l.sparesMu.Unlock()
	at := slices.IndexFunc(l.spares, wanted)
	if at < 0 {
		return nil
	}
	s := l.spares[at]
	l.spares = slices.Delete(l.spares, at, at+1)
	close(s.gone)
	return s
}

func (l *link) takeSpare(m *master, spec Spec) *Channel {
	if !spec.Inert || spec.TTY {
		return nil
	}
	s := l.removeSpare(func(held *spare) bool { return held.command == spec.Command })
	if s == nil {
		return nil
	}
	if s.channel.master != m || s.expired() || s.channel.exited() || !listens(m.socket) {
		s.channel.Close()
		return nil
	}
	return s.channel
}

// DropSpares closes the channels that were opened in advance. Call it after changing something on the host
// that their shells may have read, such as an rc file.
func (c *Conn) DropSpares() { c.link.dropSpares() }

func (l *link) dropSpares() {
	every := func(*spare) bool { return true }
	for s := l.removeSpare(every); s != nil; s = l.removeSpare(every) {
		s.channel.Close()
	}
}
