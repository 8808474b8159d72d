package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"ssh-mcp/openssh/run"
)

// sftpFS works through the system's sftp.
type sftpFS struct {
	*access
	// why says, as a clause, why scripts are not used.
	why string
	// session is opened at need.
	session *session
	home    string
	// lost is set while the last session has ended in the middle of its work.
	lost bool
	// modesUnknown is set once a mode could be learnt only in part.
	modesUnknown bool
}

func (f *sftpFS) Close() {
	if f.session != nil {
		f.session.close()
		f.session = nil
	}
}

// open starts a session, and returns once the server has answered.
func (f *sftpFS) open(ctx context.Context, options ...string) error {
	s, err := f.openSession(ctx, options...)
	if err != nil {
		return err
	}
	replies, err := s.run(ctx, []string{"pwd"})
	if err == nil && len(replies[0].lines) > 0 {
		_, home, _ := strings.Cut(replies[0].lines[0], ": ")
		f.session, f.home = s, unescape(home, false)
		f.host.Served()
		return nil
	}
	s.close()
	if err != nil && !errors.Is(err, errSFTPEnded) {
		return err
	}
	words, next := cmp.Or(s.words(), "nothing"), "The server needs a Subsystem sftp line in its sshd_config"
	next = cmp.Or(f.host.Advice, next)
	if strings.Contains(words, "message too long") {
		next = "A start-up file of the login shell prints text, which breaks SFTP: make it print only on a terminal"
	}
	return fmt.Errorf("files go through SFTP because %s, but SFTP did not start (sftp said: %s). %s", f.why, words, next)
}

// run is session.run on a session that is opened at need, and dropped when it fails.
func (f *sftpFS) run(ctx context.Context, commands ...string) ([]reply, error) {
	if len(commands) == 0 {
		return nil, nil
	}
	if f.session == nil {
		if err := f.open(ctx); err != nil {
			return nil, err
		}
	}
	s := f.session
	replies, err := s.run(ctx, commands)
	if f.lost = err != nil; f.lost {
		if f.Close(); errors.Is(err, errSFTPEnded) && s.words() != "" {
			err = fmt.Errorf("%w (sftp said: %s)", err, s.words())
		}
		return nil, lostError{err}
	}
	return replies, nil
}

// do runs commands, and returns the first failure.
func (f *sftpFS) do(ctx context.Context, commands ...string) error {
	replies, err := f.run(ctx, commands...)
	for _, reply := range replies {
		err = cmp.Or(err, reply.err)
	}
	return err
}

func (f *sftpFS) Abs(ctx context.Context, name string) (string, error) {
	name = f.host.FromBase(name)
	if err := cmp.Or(checkPath(name), uncarriable(name)); err != nil || strings.HasPrefix(name, "/") {
		return name, err
	}
	if f.home == "" {
		if err := f.open(ctx); err != nil {
			return "", err
		}
	}
	// A Windows server shows C:\Users as /C:/Users.
	if hasDrive(strings.TrimPrefix(f.home, "/")) {
		if name = strings.ReplaceAll(name, `\`, "/"); hasDrive(name) {
			return "/" + name, nil
		}
	}
	return run.Facts{Home: f.home}.Abs(name)
}

func hasDrive(name string) bool { return len(name) > 2 && name[1:3] == ":/" }

// Sum closes the session first, since the server may allow only one channel.
func (f *sftpFS) Sum(ctx context.Context, path string, length int64) (string, error) {
	if f.noSum == "" {
		f.Close()
	}
	return f.access.Sum(ctx, path, length)
}

// resolved reads the reply to a cd, which is the one command that resolves links, also those to files.
// It returns nothing if the path's folder is missing.
func resolved(asked string, r reply) string {
	_, actual, _ := strings.Cut(unescape(r.realPath, true), asked+" -> ")
	return actual
}

// locate describes what a path leads to, under its real path. That is set also for a file that is
// missing from a folder that exists.
func (f *sftpFS) locate(ctx context.Context, name string) (Entry, error) {
	// With two matches ls shows a folder itself, and not its content.
	replies, err := f.run(ctx, "cd "+quote(name), "ls -ln "+quoteForLs(name, "{,}"))
	if err != nil {
		return Entry{}, err
	}
	actual, entries := resolved(name, replies[0]), f.session.parseListing(replies[1].lines)
	// cd fails for every file, so its complaint counts only where ls found nothing either.
	// It shows a link itself only if that leads nowhere.
	if len(entries) == 0 || entries[0].Kind == Link {
		return Entry{Name: actual}, cmp.Or(replies[0].err, replies[1].err, errGarbled)
	}
	entries[0].Name = cmp.Or(actual, name)
	f.unmask(&entries[0], replies[0])
	return entries[0], nil
}

func (f *sftpFS) Stat(ctx context.Context, name string) (Entry, error) {
	folder, base := path.Split(name)
	e, err := f.locate(ctx, name)
	if WasCut(err) {
		return e, err
	}
	f.nameBackups(e.Name)
	// ls follows a link that it is given, so only the folder's listing can describe one.
	if base != "" && base != "." && base != ".." && (e.Name != name || err != nil) {
		if listed, _ := f.children(ctx, folder); listed != nil {
			if at := slices.IndexFunc(listed, func(e Entry) bool { return e.Name == base }); at >= 0 &&
				listed[at].Kind == Link {
				listed[at].Target = e.Name
				e, err = listed[at], nil
			}
		}
	}
	e.Name = name
	return e, err
}

func (f *sftpFS) Mkdir(ctx context.Context, name string, parents bool) error {
	e, err := f.locate(ctx, name)
	switch {
	case err == nil && e.Kind == Dir && parents:
		return nil
	case err == nil:
		return problem("File exists")
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if parent := path.Dir(strings.TrimRight(name, "/")); parents && parent != name {
		if err := f.Mkdir(ctx, parent, true); err != nil {
			return err
		}
	}
	if err = f.do(ctx, "mkdir "+quote(name)); err != nil && parents {
		// Another call may have made it meanwhile.
		if e, _ := f.locate(ctx, name); e.Kind == Dir {
			return nil
		}
	}
	return err
}

func (f *sftpFS) Delete(ctx context.Context, name string) (Kind, error) {
	e, err := f.Stat(ctx, name)
	if err != nil {
		return "", err
	}
	if err = f.do(ctx, removal(name, e.Kind)); e.Kind == Dir && err != nil && !WasCut(err) {
		if listed, _ := f.children(ctx, name); len(listed) > 0 {
			err = ErrNotEmpty
		}
	} else if err == nil {
		f.changedBySFTP()
	}
	return e.Kind, err
}

func removal(name string, kind Kind) string {
	if kind == Dir {
		return "rmdir " + quote(name)
	}
	return "rm " + quote(name)
}
