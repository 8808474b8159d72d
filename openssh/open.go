package openssh

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// frozenAfter is how long a server may take to answer for a channel before the link counts as frozen.
	frozenAfter = 8 * time.Second
	// doubtedFrozenAfter is the same for a link that has already failed to answer once.
	doubtedFrozenAfter = 1500 * time.Millisecond
	// crowdedFor is how long after a refusal callers go one at a time.
	crowdedFor = 2 * time.Second

	// What a master's client writes to its own log. A remote command can print the same words,
	// but not there.
	acceptanceWords = "master session id"
	refusalWords    = "Session open refused by peer"
)

// missedMaster matches the log of an ssh that found nobody to hand its request to.
var missedMaster = regexp.MustCompile(`Control socket .* does not exist|Control socket connect\(|master hello exchange failed`)

// verdict is what became of a request for a channel.
type verdict int

const (
	accepted   verdict = iota
	refused            // by the server: nothing ran
	noMaster           // the request reached no master: nothing ran
	ended              // with no word on what became of the request, as when the master died or the log was lost
	unanswered         // so far
)

// Open returns a channel once the server has accepted it. It queues while the server has no
// session to give, and replaces a master that is dead or frozen. ctx bounds only this wait.
func (c *Conn) Open(ctx context.Context, spec Spec) (*Channel, error) {
	l := c.link
	if !c.Multiplexed() {
		ch, err := l.openAlone(ctx, spec)
		if err == nil && spec.Forward != "" {
			return l.awaitForward(ctx, ch, spec)
		}
		return ch, err
	}
	queue := queue{link: l}
	defer queue.leave()
	for replaced := 0; ; {
		if err := queue.joinIfCrowded(ctx, spec); err != nil {
			return nil, err
		}
		m, err := l.ensureMaster(ctx)
		if err != nil {
			return nil, err
		}
		ch, err := l.requestChannel(m, spec)
		if err != nil {
			return nil, err
		}
		verdict := l.awaitVerdict(ctx, ch, spec)
		if verdict == accepted {
			return ch, nil
		}
		words := evidence{log: ch.log()}.words()
		ch.Close()
		switch {
		case verdict == refused && spec.Forward != "":
			return nil, l.forwardRefusal(spec, readLogEnd(m.socket+logSuffix))
		case verdict == refused:
			if err := queue.refused(ctx); err != nil {
				return nil, err
			}
		case verdict == unanswered && ctx.Err() != nil && spec.repeatable() && queue.justRefused():
			return nil, queue.gaveUp(ctx)
		default:
			failure := c.giveUpOn(ctx, m, verdict)
			failure.Words, failure.MayStart = words, verdict != noMaster && !spec.repeatable()
			if replaced++; failure.MayStart || failure.Cause != CauseLinkLost || replaced > 2 || ctx.Err() != nil {
				return nil, failure
			}
		}
	}
}

func (l *link) requestChannel(m *master, spec Spec) (*Channel, error) {
	if ch := l.takeSpare(m, spec); ch != nil {
		return ch, nil
	}
	return l.startOn(m, spec)
}

// giveUpOn deals with a master that gave neither a channel nor a refusal, and says what went wrong.
func (c *Conn) giveUpOn(ctx context.Context, m *master, verdict verdict) *Error {
	l := c.link
	lost := &Error{Cause: CauseLinkLost, Host: l.config.Target.Host, Problem: "the connection was lost", Next: "The next call logs in afresh."}
	switch {
	case verdict == unanswered && ctx.Err() != nil:
		c.Doubt()
		return waitEnded(ctx, l.config.Target, CauseLinkLost, "the host had not answered", "The link may be frozen. If it stays silent, the next call logs in afresh.")
	case verdict == unanswered:
		lost.Problem = "the host stopped answering"
		l.retire(m)
	default:
		l.forget(m)
		if l.check(m) != 0 {
			lost.Cause, lost.Problem, lost.Next = CauseOther, "ssh ended without logging whether the host opened a channel", ""
		}
	}
	if full := l.client.DiskProblem(); full != "" {
		lost.Problem += "; " + full
	}
	return lost
}

// startOn asks m for a channel, without waiting for the answer.
func (l *link) startOn(m *master, spec Spec, options ...string) (*Channel, error) {
	logPath, err := l.logPath()
	if err != nil {
		return nil, err
	}
	args := append(m.muxArgs(), "-E", logPath, "-o", "LogLevel=DEBUG2")
	ch, err := l.prepare(spec, logPath, slices.Concat(args, sessionArgs(l.config), options))
	if err != nil {
		return nil, err
	}
	ch.master = m
	l.trimLogs(m)
	return ch, ch.launch(spec, ch.cmd.Start)
}

// verdict reads the channel's log.
func (ch *Channel) verdict() verdict {
	exited := ch.exited()
	switch log := ch.log(); {
	case strings.Contains(log, acceptanceWords):
		return accepted
	case strings.Contains(log, refusalWords):
		return refused
	case !exited:
		return unanswered
	case missedMaster.MatchString(log) && !strings.Contains(log, "master version"):
		return noMaster
	}
	return ended
}

func (l *link) awaitVerdict(ctx context.Context, ch *Channel, spec Spec) verdict {
	l.mu.Lock()
	patience := frozenAfter
	if l.doubted {
		patience = doubtedFrozenAfter
	}
	l.mu.Unlock()
	// A forward is answered only when the host has connected, which can take long on a good link.
	if spec.Forward == "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	verdict := unanswered
	ch.poll(ctx, func() bool {
		verdict = ch.verdict()
		return verdict != unanswered
	})
	if verdict == accepted || verdict == refused {
		l.mu.Lock()
		l.doubted = false
		l.mu.Unlock()
	}
	return verdict
}

// poll calls settled until it is true, and a last time when the process exits or ctx ends.
// The pauses grow with the wait, so that they never add more than a few percent to it.
func (ch *Channel) poll(ctx context.Context, settled func() bool) {
	began := time.Now()
	if settled() {
		return
	}
	timer := time.NewTimer(2 * time.Millisecond)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
			if settled() {
				return
			}
			timer.Reset(min(time.Millisecond/4+time.Since(began)/32, 50*time.Millisecond))
			continue
		case <-ch.done:
		case <-ctx.Done():
		}
		settled()
		return
	}
}
