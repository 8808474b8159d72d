package run

import (
	"context"
	"errors"
	"slices"
	"strings"

	"ssh-mcp/openssh/shell"
)

// elevation is how a command gets its privileges.
type elevation int

const (
	asUser elevation = iota
	// sudoShell runs the whole frame as root, so that the watcher can stop the command.
	sudoShell
	// sudoProgram runs one program under sudo, for a sudoers file that lists programs.
	sudoProgram
	// doasShell is sudoShell for a host with doas, which takes a password from a terminal only and so gets none.
	doasShell
)

// wholeFrame reports whether the frame itself runs as root.
func (e elevation) wholeFrame() bool { return e == sudoShell || e == doasShell }

// SudoError says that sudo refused, so that nothing ran.
type SudoError struct {
	// WrongPassword is set when sudo rejected the password. It was tried once.
	WrongPassword bool
	// Words are sudo's own.
	Words string

	doas bool
	// What the command had to offer. Each sudo words its refusals differently, so the advice rests on these.
	hadPassword, hadTerminal bool
}

func (e *SudoError) Error() string {
	switch {
	case e.WrongPassword:
		return "nothing ran: sudo rejected the password, which was tried once. Correct sudoPassword in the profile's secrets"
	case e.doas:
		return "nothing ran: the host has doas in place of sudo, and it refused: " + e.Words + "\nNext: doas is given no " +
			`password and must allow a shell, so doas.conf needs "permit nopass" for this user. Otherwise write doas ` +
			"in the command itself, in ssh_terminal if it asks for a password."
	}
	text := "nothing ran: sudo refused: " + e.Words + "\nNext: "
	if !e.hadPassword {
		text += "If it wants a password, store sudoPassword in a profile's secrets, or use NOPASSWD in sudoers. "
	}
	if !e.hadTerminal {
		text += "If it wants a terminal, use ssh_exec with tty: true. "
	}
	return text + "Where sudoers lists programs, only ssh_exec with one plain command, and no env, shell, pipe or " +
		"redirect, can use sudo."
}

// CanSudo reports whether the host has a program with which a command's Sudo could work: sudo or doas.
func (h *Host) CanSudo() bool { return h.Has("sudo") || h.Has("doas") }

func (h *Host) runWithSudo(ctx context.Context, cmd Command) (Result, error) {
	if !h.CanSudo() {
		return Result{Outcome: NotRun}, errors.New("nothing ran: the host has neither sudo nor doas")
	}
	if !h.Has("sudo") {
		return h.runFramed(ctx, cmd, doasShell)
	}
	_, simple := shell.Words(cmd.Text)
	simple = simple && cmd.Shell == "" && len(cmd.Env) == 0
	// Each refusal is an incident in the host's log, so what is known to be refused is not tried.
	if simple && h.learnt.sudoListsPrograms.Load() {
		return h.runFramed(ctx, cmd, sudoProgram)
	}
	result, err := h.runFramed(ctx, cmd, sudoShell)
	refusal, refused := errors.AsType[*SudoError](err)
	if !refused || refusal.WrongPassword || !simple {
		return result, err
	}
	result, err = h.runFramed(ctx, cmd, sudoProgram)
	if again, refused := errors.AsType[*SudoError](err); refused && again.Words == "" {
		return result, refusal
	}
	if result.Outcome != NotRun {
		h.learnt.sudoListsPrograms.Store(true)
	}
	return result, err
}

func (f frame) sudoPassword() string {
	target := f.host.Config.Target
	if target.SudoPassword != "" {
		return string(target.SudoPassword)
	}
	return string(target.Password)
}

func (f frame) hasPassword() bool { return f.how != doasShell && f.sudoPassword() != "" }

// gate is the request that gets past sudo and then reads the real one. LC_ALL keeps sudo's words
// in English; the launch puts it back.
func (f frame) gate() string {
	sudo := "LC_ALL=C sudo -n"
	if f.how == doasShell {
		sudo = "doas -n"
	} else if f.hasPassword() {
		sudo = "LC_ALL=C sudo -S -p " + shell.Quote(markerToken(f.nonce)+markPassword+";")
	}
	next := f.mark(markReady) + " && " + f.reader()
	line := "unset _mcp_r; set +e; trap : TERM; " + f.markBoth("2", markSudo, "$$") + "; "
	if f.how.wholeFrame() {
		// The words after the script are there for sudo's log.
		argv := slices.Concat(f.host.shCommand(), []string{"-c", next, "ssh-mcp"}, f.cmd.shown())
		return asLine(line + sudo + " -- " + quoteWords(argv...) + "; exit 0")
	}
	// The password goes to a sudo that runs nothing, so the program can never be left to read it.
	// The sudo that runs the program has the same parent, and so shares the time stamp.
	if f.hasPassword() {
		line += sudo + " -v || exit 0; "
	}
	words, _ := shell.Words(f.cmd.Text)
	return asLine(line + "LC_ALL=C sudo -n -l -- " + quoteWords(words...) + " >/dev/null || exit 0; " + next)
}

// answerSudo gives the password to sudo's first prompt. A second prompt gets the end of input.
func (x *exchange) answerSudo() {
	if x.passwordsAsked++; x.passwordsAsked == 1 && !x.givingUp && !x.saw(markReady) {
		x.send(x.sudoPassword() + "\n")
		return
	}
	if x.cmd.TTY {
		x.ch.Close()
	}
	x.write(func() { _ = x.ch.Stdin.Close() })
}

func (x *exchange) sudoRefusal() error {
	words := x.preamble()
	// sudo may quote the command that it refused, which here is mostly our frame.
	if before, _, found := strings.Cut(words, " -c printf"); found {
		words = before + " …"
	}
	// With passwd_tries=1 there is no second prompt, and only sudo's words keep the password from a second try.
	wrong := x.passwordsAsked > 1 || (x.passwordsAsked == 1 && strings.Contains(words, "incorrect "))
	return &SudoError{
		WrongPassword: wrong, Words: words, doas: x.how == doasShell, hadPassword: x.hasPassword(), hadTerminal: x.cmd.TTY,
	}
}
