package files

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"
)

// abandonedAfter is how long a stage must have lain untouched to count as litter, where nothing shows whether its
// writer lives.
const abandonedAfter = 10 * time.Minute

// treeIdentity is the identity of every tree's stage. Nothing in it is resumed.
const treeIdentity = "tree"

// sftpStage is a private folder on the host.
type sftpStage struct {
	f      *sftpFS
	writer *writer
	path   string
	// part is the path for a staged file.
	part string
	// claim is the path of the writer's claim to a lock, while that may be on the host.
	claim string
	// keep leaves the folder for a later call.
	keep bool
}

// openStage makes a stage in folder for target. That of a tree holds an empty folder named new.
func (f *sftpFS) openStage(ctx context.Context, folder, target, identity string) (*sftpStage, error) {
	key, writer := StageName(target)+"-", f.newWriter()
	stage := &sftpStage{f: f, writer: writer, path: path.Join(folder, key+identity+"-"+writer.token+"-sftp")}
	stage.part = stage.path + "/part"
	replies, err := f.run(ctx, "mkdir "+quote(stage.path), listStarting(path.Join(folder, key)))
	if err == nil {
		err = replies[0].err
	}
	if err != nil {
		writer.end(WasCut(err))
		return nil, err
	}
	listed := f.session.parseListing(replies[1].lines)
	var own Entry
	if at := slices.IndexFunc(listed, func(e Entry) bool { return path.Clean(e.Name) == stage.path }); at >= 0 {
		own = listed[at]
	}
	commands := []string{"chmod 700 " + quote(stage.path)}
	if identity == treeIdentity || own.Mode&setgid != 0 || f.session.masksModes {
		// A folder that is made before the chmod keeps the setgid bit, which the account may be unable to set.
		commands, stage.part = slices.Insert(commands, 0, "mkdir "+quote(stage.path+"/new")), stage.path+"/new/part"
	}
	// A server that keeps no modes still takes files.
	if _, err = f.run(ctx, commands...); err == nil && own.Kind != "" {
		err = stage.sweep(ctx, own, listed, key+identity+"-", identity != treeIdentity)
	}
	if err != nil {
		stage.close(ctx)
		return nil, err
	}
	return stage, nil
}

// sweep removes the dead stages among listed. With resume, it takes over the part of one whose name starts like its own.
func (s *sftpStage) sweep(ctx context.Context, own Entry, listed []Entry, start string, resume bool) error {
	seen := map[string]bool{s.path: true}
	for _, old := range listed {
		name := path.Clean(old.Name)
		if seen[name] || old.Kind != Dir || old.Owner != own.Owner || path.Dir(name) != path.Dir(s.path) {
			continue
		}
		seen[name] = true
		rest := strings.TrimSuffix(name, "-sftp")
		state := s.f.liveness(rest[strings.LastIndex(rest, "-")+1:])
		if state == living {
			continue
		}
		content, err := s.f.children(ctx, name)
		if WasCut(err) {
			return err
		}
		active := slices.ContainsFunc(append(content, old), func(e Entry) bool {
			return !isOlder(e, own, abandonedAfter)
		})
		switch same := resume && strings.HasPrefix(path.Base(name), start); {
		case slices.ContainsFunc(content, func(e Entry) bool { return e.Name == "backup" }):
			s.f.note(backupNote(name + "/backup"))
		case same || state == dead || !active:
			// Should its writer live after all, it now fails, and cannot put a gutted tree in place.
			taken := s.path + "/old"
			if s.f.do(ctx, "rename "+quote(name)+" "+quote(taken)) != nil {
				continue
			}
			if same {
				to := " " + quote(s.part)
				_ = s.f.do(ctx, "rename "+quote(taken+"/part")+to, "rename "+quote(taken+"/new/part")+to)
			}
			s.f.removeAll(ctx, taken)
		}
	}
	return nil
}

// isLost reports whether another writer has taken the stage away.
func (s *sftpStage) isLost(ctx context.Context) bool {
	_, err := s.f.locate(ctx, s.path)
	return errors.Is(err, fs.ErrNotExist)
}

func (f *sftpFS) removeAll(ctx context.Context, folder string) {
	listing, err := f.walk(ctx, Entry{Name: folder, Kind: Dir}, Query{Limit: math.MaxInt}, func(string) bool {
		return true
	})
	if err != nil {
		return
	}
	var commands []string
	for _, e := range slices.Backward(listing.Entries) {
		commands = append(commands, removal(path.Join(folder, e.Name), e.Kind))
	}
	_ = f.do(ctx, commands...)
}

// close removes the stage and its claim, also when the call has been cancelled. It does not log in again for that.
func (s *sftpStage) close(ctx context.Context) {
	defer func() { s.writer.end(s.keep || s.f.lost) }()
	if s.keep || (s.f.lost && ctx.Err() == nil) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if s.claim != "" {
		_ = s.f.do(ctx, "rm "+quote(s.claim))
	}
	if s.f.do(ctx, "rmdir "+quote(s.path)) != nil {
		s.f.removeAll(ctx, s.path)
	}
}
