package openssh

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"ssh-mcp/openssh/shell"
)

// leg is the part of a login at which it stopped: one ssh's dealings with one server.
type leg struct {
	evidence
	// at is that server: a jump host, or the target.
	at *Config
	// from is the jump host through which it is reached, or nil.
	from *Config
	// text is what that ssh logged. For the target it holds no banner, which a server writes.
	text string
}

var (
	hopPassed     = regexp.MustCompile(`(?m)^` + loggedIn + `.*$|master session id: \d+`)
	forwardFailed = regexp.MustCompile(`(?m)^(?:channel \d+: open failed|Stdio forwarding request failed): (.*)$`)
)

const greeted = "debug1: Remote protocol version"

// locate finds how far a login came. Jump hosts log in one after the other, all to one stderr.
func (e evidence) locate() leg {
	route := e.config.Route()
	hops := len(route) - 1
	passed, text := hops, e.log
	if hops > 0 && !strings.Contains(e.log, greeted) {
		text = e.stderr
		marks := hopPassed.FindAllStringIndex(text, -1)
		// A jump host with a ControlMaster of its own is passed by that answering, and one that has
		// only now become a master shows both signs.
		passed = len(marks) + strings.Count(text, "Stdio forwarding request failed") - strings.Count(text, "debug1: forking to background")
		if passed = max(0, min(passed, hops)); marks != nil {
			text = text[marks[len(marks)-1][1]:]
		} else if !strings.Contains(text, "debug1: ") {
			passed = e.passedWithoutLogs()
		}
		if passed == hops {
			text += "\n" + e.log
		}
	}
	found := leg{evidence: e, at: route[passed], text: text}
	if passed > 0 {
		found.from = route[passed-1]
	}
	return found
}

// passedWithoutLogs counts the jump hosts that let us through where their ssh ran without -v.
// Each one beyond the failure reports that its proxy has gone.
func (e evidence) passedWithoutLogs() int {
	hops := e.config.Hops
	if prompt := cmp.Or(e.asked.unanswered, e.asked.open); prompt != "" {
		return max(0, slices.IndexFunc(hops, func(hop *Config) bool { return strings.Contains(prompt, hop.Get("user")+"@"+hop.Get("hostname")) }))
	}
	beyond := strings.Count(e.stderr, proxyClosed)
	if forwardFailed.MatchString(e.stderr) || len(spoken(e.stderr)) == 0 {
		return max(0, len(hops)-beyond)
	}
	return max(0, len(hops)-beyond-1)
}

func (l leg) isHop() bool { return l.at != l.config }

func (l leg) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(l.text, phrase) })
}

func (l leg) fault(cause Cause, problem, next, command string) *Error {
	err := &Error{Cause: cause, Host: cmp.Or(l.config.Target.Profile, l.config.Target.Host), Problem: problem, Words: l.words(), Next: next, Command: command}
	for _, text := range []*string{&err.Problem, &err.Words, &err.Next, &err.Command} {
		*text = l.config.MaskJumpPasswords(*text)
	}
	err.HopsPassed = slices.Index(l.config.Route(), l.at)
	if l.isHop() {
		err.Hop = l.at.Target.Host
	}
	return err
}

// ssh returns the plain command for this leg's server.
func (l leg) ssh(options ...string) string {
	program := cmp.Or(l.client.options.SSH, "ssh")
	return shell.Display(slices.Concat([]string{program}, options, l.client.hopArgs(l.at, l.isHop()), []string{l.at.Target.Host})...)
}
