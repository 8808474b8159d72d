package files

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// lockSeconds is how long a commit waits for its turn. It ends before the call's time-out does.
func (a *access) lockSeconds() int {
	wait := time.Minute
	if !a.untimed && a.host.Timeout > 0 {
		wait = min(wait, a.host.Timeout/2)
	}
	return int(wait / time.Second)
}

// commitAnswer is what a script that ran commit.sh has proved.
type commitAnswer struct {
	// written is set if all is in place, and untouched if nothing has changed. With neither, it is unknown.
	written, untouched bool
	// err is nil if written is set, and after a dry run.
	err       error
	verified  bool
	unapplied []string
	tables    mountTables
	replaced  *Entry
}

// commitAnswer reads a script to its end.
func (s *running) commitAnswer() (a commitAnswer) {
	begun, rival := false, ""
	for s.more() {
		switch s.tag {
		case tagUnapplied:
			if why := s.unappliedText(); !slices.Contains(a.unapplied, why) {
				a.unapplied = append(a.unapplied, why)
			}
		case tagRival:
			rival = s.Text()
		case tagSubject:
			a.tables.subject = s.Text()
		case tagMounts:
			a.tables.read(s.Text())
		case tagReplaced:
			a.replaced = &Entry{Kind: File, Modified: time.Unix(s.number(), 0)}
		case tagVerified:
			a.verified = true
		case tagCommit:
			begun = true
		case tagWritten:
			a.written = true
		}
	}
	err := s.wait()
	switch {
	case a.written:
		return a
	case s.refusal == "locked":
		err = errLocked(s.access.lockSeconds(), rival)
	case s.refusal == "move" && a.tables.isMountPoint():
		err = needsInPlace("it is a mount point")
	}
	a.err = err
	// An unhashed script was stopped for certain while it hashed, which is before its first change.
	a.untouched = s.neverRan() || errors.Is(err, errUnhashed) || (!begun && (s.complete || s.refusal != "")) ||
		slices.Contains([]string{"kept", "move", "full", "exists", "appeared"}, s.refusal)
	if !a.untouched {
		a.err = cmp.Or(err, errGarbled)
	}
	return a
}

func errLocked(seconds int, rival string) error {
	return fmt.Errorf("nothing was written: another write held the lock for more than %d s. Try again. "+
		"The lock is %s, and ends with the process whose id ends its name", seconds, Shown(rival))
}

// unappliedText reads the record of a mode or an owner that was not set.
func (s *running) unappliedText() string {
	what, words, _ := strings.Cut(s.Text(), ": ")
	return unapplied(what, fmt.Sprintf("the host refused it (%s)", string(lastReason(words))))
}

func unapplied(what, why string) string { return what + " was not applied: " + why }

func backupNote(path string) string {
	return "A write in place or a change was interrupted. The content from before it is in " + Shown(path) +
		"; remove that folder when it is not needed."
}
