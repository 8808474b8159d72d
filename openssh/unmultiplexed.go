package openssh

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"time"
)

// openAlone opens a channel that logs in by itself, for when there are no masters.
// It needs nothing from the log while ssh runs, because on Windows nobody else can open that file until ssh exits.
func (l *link) openAlone(ctx context.Context, spec Spec) (*Channel, error) {
	if reason := l.folders.noControl; reason != "" && l.channels.Load() == 0 {
		l.note("Each call logs in by itself, because " + reason + ". Set SSH_MCP_CONTROL_DIR to a short path on a local disk.")
	}
	// Until one login has worked they go one at a time, so that a wrong key is tried only once.
	if l.channels.Load() == 0 {
		select {
		case l.turnstile <- struct{}{}:
			defer func() { <-l.turnstile }()
		case <-ctx.Done():
			return nil, waitEnded(ctx, l.config.Target, CauseTimedOut, "another call's login was under way", "Try again, or raise timeout.")
		}
	}
	login, err := l.beginLogin(ctx, l.newLogPath())
	if err != nil {
		return nil, err
	}
	defer login.close()
	ch, entered, err := login.startChannel(spec)
	if err != nil {
		return nil, err
	}
	if ch.awaitEntry(ctx, entered) {
		l.channels.Add(1)
		login.succeeded()
		return ch, nil
	}

	defer ch.Close()
	// The kill ends any prompt that is open.
	asked := login.prompts.record()
	ch.kill()
	<-ch.done
	evidence := login.evidence()
	evidence.asked, evidence.stderr = asked, ch.leftoverStderr()
	if strings.Contains(evidence.log, loggedIn) {
		return nil, l.silentAfterLogin(ctx, evidence, spec)
	}
	failure := login.failedWith(ctx, evidence)
	failure.MayStart = !spec.repeatable() && evidence.log == ""
	return nil, failure
}

// silentAfterLogin is the error for an ssh whose log shows a login that it did not announce.
func (l *link) silentAfterLogin(ctx context.Context, e evidence, spec Spec) *Error {
	l.note(e.hostKeyNotes()...)
	failure := &Error{
		Cause: CauseLocal, Host: l.config.Target.Host, Problem: "ssh logged in, but did not run the echo that tells us so",
		Next: "Check that this machine's shell (SHELL, or cmd.exe on Windows) can run commands.",
	}
	if ctx.Err() != nil {
		failure = waitEnded(ctx, l.config.Target, CauseTimedOut, "the login had worked, but no channel was open yet", "Try again, or raise timeout.")
	}
	failure.Words, failure.MayStart = e.words(), !spec.repeatable()
	return failure
}

// startChannel starts an ssh for spec that logs in. entered delivers whether it did, unless spec has a Terminal.
func (g *login) startChannel(spec Spec) (ch *Channel, entered <-chan bool, err error) {
	l, word := g.link, rand.Text()
	var args []string
	// sftp reads its ssh's output, so nothing may be added to that.
	if spec.SFTP == nil && spec.Terminal == nil {
		args = announceLogin(word)
		spec.Env = append(l.announcerEnv(), spec.Env...)
	}
	// LogLevel and not -v, which would make a jump host's ssh log into the command's stderr.
	args = append(append(args, g.args()...), "-S", "none", "-o", "LogLevel=DEBUG1")
	if l.config.Options["sessiontype"] != nil && spec.SFTP == nil && spec.Forward == "" {
		args = append(args, "-o", "SessionType=default")
	}
	if ch, err = l.prepare(spec, g.logPath, args); err != nil {
		return nil, nil, err
	}
	g.stderr = func() string { return "" }
	ch.atExit = g.noteHiddenLog
	if err := ch.launch(spec, func() error { return g.start(ch.cmd, ch.kill) }); err != nil {
		return nil, nil, err
	}
	if spec.Terminal != nil {
		return ch, nil, nil
	}
	if spec.SFTP != nil {
		// sftp reads its batch once it is connected, and echoes each line.
		_, _ = io.WriteString(ch.Stdin, "#"+word+"\n"+flushSFTP)
	}
	return ch, awaitLine(ch.Stdout, word), nil
}

// announceLogin returns the options that make ssh print word when it has logged in, before it sends a command
// or prints anything from the host. They must come before those of [login.args].
func announceLogin(word string) []string {
	return []string{"-o", "PermitLocalCommand=yes", "-o", "LocalCommand=echo " + word}
}

// announcerEnv gives the command of [announceLogin] a shell that works, which the user's may not, as with nologin.
// The user's stays where the config has commands of its own, which were written for it.
func (l *link) announcerEnv() []string {
	if !canMultiplex || l.config.proxied() || l.client.ConfigText().Volatile {
		return nil
	}
	return []string{"SHELL=/bin/sh"}
}

// awaitLine reads output up to the end of the first line that holds word, and no further. It delivers whether
// there was one. What comes before is from the start-up files of the local shell.
func awaitLine(output io.Reader, word string) <-chan bool {
	found := make(chan bool, 1)
	go func() {
		var line []byte
		for next := make([]byte, 1); ; {
			if _, err := io.ReadFull(output, next); err != nil {
				found <- false
				return
			}
			switch {
			case next[0] != '\n':
				line = append(line[max(0, len(line)-1024):], next[0])
			case strings.Contains(string(line), word):
				found <- true
				return
			default:
				line = line[:0]
			}
		}
	}()
	return found
}

// awaitEntry reports whether the channel's own ssh logged in.
func (ch *Channel) awaitEntry(ctx context.Context, entered <-chan bool) (in bool) {
	if entered == nil {
		// Terminals exist only on systems where the log can be read.
		ch.poll(ctx, func() bool {
			in = strings.Contains(ch.log(), "debug1: Entering interactive session")
			return in
		})
		return in
	}
	select {
	case in = <-entered:
	case <-ch.done:
		// A child that it left may hold its output open.
		select {
		case in = <-entered:
		case <-time.After(2 * time.Second):
		}
	case <-ctx.Done():
	}
	if in {
		return true
	}
	select {
	case <-ch.done:
		// The caller learns from sftp itself why a host that let us in gave no SFTP.
		return ch.underSFTP && strings.Contains(ch.log(), loggedIn)
	case <-ctx.Done():
		return false
	}
}

// noteHiddenLog tells the user what [login.succeeded] could not, because the log was not readable yet.
func (g *login) noteHiddenLog() {
	if g.logHidden.Load() {
		g.link.note(g.evidence().hostKeyNotes()...)
	}
}

// OpenAfresh opens a channel on a login of its own, which no master shares or outlives.
// It also returns the key that the server accepted, if that is known yet: see [Channel.AcceptedKey].
func (c *Conn) OpenAfresh(ctx context.Context, spec Spec) (ch *Channel, key string, err error) {
	if ch, err = c.link.openAlone(ctx, spec); err != nil {
		return nil, "", err
	}
	return ch, acceptedKey(ch.log()), nil
}

// AcceptedKey waits for the local process of a channel from [Conn.OpenAfresh], and returns the key that the
// server accepted, if it was a key.
func (ch *Channel) AcceptedKey() string {
	<-ch.done
	return acceptedKey(ch.log())
}

// leftoverStderr returns what a process that has exited printed. Its children may still hold the pipe.
func (ch *Channel) leftoverStderr() string {
	if ch.Stderr == nil {
		return ""
	}
	// Pipes take no deadline on Windows.
	defer time.AfterFunc(200*time.Millisecond, func() { _ = ch.Stderr.Close() }).Stop()
	text, _ := io.ReadAll(io.LimitReader(ch.Stderr, maxLogRead))
	return strings.ReplaceAll(string(text), "\r", "")
}
