package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
)

func (t *sftpTree) stagedPath(name string) string { return path.Join(t.stage.path, "new", name) }

func (t *sftpTree) Stage(
	ctx context.Context, entries []Entry, outbox Outbox, verify bool,
) (sums map[string]string, err error) {
	folder := t.root.Name
	if t.root.Kind == "" {
		folder = path.Dir(folder)
		err = t.f.Mkdir(ctx, folder, true)
	}
	if err == nil {
		t.stage, err = t.f.openStage(ctx, folder, t.root.Name, treeIdentity)
	}
	if err != nil {
		return nil, err
	}
	t.staged = entries
	var regular []Entry
	var modes []string
	for _, e := range entries {
		switch staged := quote(t.stagedPath(e.Name)); e.Kind {
		case Dir:
			err = t.stageFolder(ctx, e.Name)
			if _, exists := t.folders[e.Name]; !exists {
				modes = append(modes, "chmod "+octal(e.Mode)+" "+staged)
			}
		case Link:
			err = t.f.do(ctx, "symlink -- "+quote(e.Target)+" "+staged)
		default:
			regular = append(regular, e)
			err = outbox.Lend(e, func(local string) error {
				commands := []string{"put -p " + quoteLocal(local) + " " + staged}
				if info, err := os.Stat(local); err != nil || info.Mode() != fs.FileMode(e.Mode) {
					commands = append(commands, "chmod "+octal(e.Mode)+" "+staged)
				}
				return t.f.do(ctx, commands...)
			})
		}
		if err != nil {
			return nil, fmt.Errorf("%w\nNothing was replaced", At(e.Name, err))
		}
	}
	// These come last because a chmod by an account outside a folder's group drops its setgid bit.
	if err := t.f.do(ctx, modes...); err != nil {
		return nil, fmt.Errorf("%w\nNothing was replaced", err)
	}
	if !verify {
		return nil, nil
	}
	return t.sums(ctx, t.stagedPath("."), regular)
}

// stageFolder makes a folder in the stage. If the destination has it too, it hands down the same group as that does.
func (t *sftpTree) stageFolder(ctx context.Context, name string) error {
	if name == "." {
		return nil
	}
	staged := quote(t.stagedPath(name))
	if err := t.f.do(ctx, "mkdir "+staged); err != nil {
		return err
	}
	actual, exists := t.folders[name]
	parent := t.folders[path.Dir(name)]
	var commands []string
	switch {
	case !exists:
	case actual.Mode&setgid != 0 && (parent.Mode&setgid == 0 || actual.GID != parent.GID):
		commands = []string{"chgrp " + strconv.Itoa(actual.GID) + " " + staged, "chmod 2700 " + staged}
	case actual.Mode&setgid == 0 && parent.Mode&setgid != 0:
		commands = []string{"chmod 700 " + staged}
	}
	// Only a member of the group can do this. For another account the files get its own.
	_, err := t.f.run(ctx, commands...)
	return err
}

func (t *sftpTree) Commit(ctx context.Context, c Commit) (problems []string, err error) {
	if err := t.dress(ctx, c.Replacing); err != nil {
		return nil, fmt.Errorf("%w\nNothing was replaced", err)
	}
	if why := t.f.chown(ctx, c.Owner, t.owned(c)); why != "" {
		problems = append(problems, why)
	}
	// A cancel must not leave half of the change.
	ctx = context.WithoutCancel(ctx)
	t.f.changedBySFTP()
	if begun, err := t.place(ctx, c); err != nil && begun {
		return nil, HalfCommitted(err)
	} else if err != nil {
		return nil, fmt.Errorf("%w\nNothing was replaced", err)
	}
	var modes []string
	for _, e := range c.Modes {
		modes = append(modes, "chmod "+octal(e.Mode)+" "+quote(t.path(e.Name)))
	}
	if err := t.f.do(ctx, modes...); err != nil {
		problems = append(problems, unapplied("mode", err.Error()))
	}
	return problems, nil
}

// dress gives staged files the owners and modes of those that they replace.
func (t *sftpTree) dress(ctx context.Context, replacing []Entry) error {
	if len(replacing) > 0 && t.f.modesUnknown {
		return errors.New("a file to replace would lose its mode, because " + whyModesUnknown)
	}
	var modes []string
	for folder, group := range byFolder(replacing) {
		made, err := t.f.locate(ctx, t.stagedPath(group[0].Name))
		if err != nil {
			return At(folder, err)
		}
		for _, e := range group {
			if err := t.f.keepOwner(ctx, t.stagedPath(e.Name), made, e); errors.Is(err, errForeignOwner) {
				return foreignFiles(Shown(e.Name))
			} else if err != nil {
				return err
			}
			if e.Mode != StagingMode(e.Mode) {
				modes = append(modes, "chmod "+octal(e.Mode)+" "+quote(t.stagedPath(e.Name)))
			}
		}
	}
	return t.f.do(ctx, modes...)
}

func byFolder(entries []Entry) map[string][]Entry {
	groups := map[string][]Entry{}
	for _, e := range entries {
		groups[path.Dir(e.Name)] = append(groups[path.Dir(e.Name)], e)
	}
	return groups
}

// place changes the destination, and reports whether it began to. It holds the lock of one folder at a time,
// and only to replace files, since no edit can be under way of a file that is new.
func (t *sftpTree) place(ctx context.Context, c Commit) (begun bool, err error) {
	apply := func(commands []string) error {
		begun = begun || len(commands) > 0
		return t.f.do(ctx, commands...)
	}
	var removals []string
	for _, e := range c.Remove {
		removals = append(removals, removal(t.path(e.Name), e.Kind))
	}
	// Another upload may have removed some first.
	replies, err := t.f.run(ctx, removals...)
	begun = len(removals) > 0
	for _, reply := range replies {
		if !errors.Is(reply.err, fs.ErrNotExist) {
			err = cmp.Or(err, reply.err)
		}
	}
	if err != nil {
		return begun, err
	}
	newFolders := map[string]bool{}
	for _, e := range t.staged {
		if e.Kind == Dir {
			newFolders[e.Name] = true
		}
	}
	others := slices.DeleteFunc(slices.Clone(c.Move), func(name string) bool { return newFolders[name] })
	for _, name := range c.Move {
		if !newFolders[name] {
			continue
		}
		if err := t.moveFolder(ctx, name); err != nil {
			return begun || WasCut(err), err
		}
		begun = true
	}
	replacing := byFolder(c.Replacing)
	for folder, group := range grouped(others, path.Clean, path.Dir) {
		var renames []string
		for _, name := range group {
			renames = append(renames, "rename "+quote(t.stagedPath(name))+" "+quote(t.path(name)))
		}
		if len(replacing[folder]) > 0 {
			err = t.stage.locked(ctx, t.path(folder), func() error { return apply(renames) })
		} else {
			err = apply(renames)
		}
		if err != nil {
			return begun, err
		}
	}
	return begun, nil
}

// moveFolder puts a new folder in place by the protocol's own rename, which replaces nothing.
func (t *sftpTree) moveFolder(ctx context.Context, name string) error {
	err := t.f.do(ctx, "rename -l "+quote(t.stagedPath(name))+" "+quote(t.path(name)))
	if err == nil || WasCut(err) {
		return err
	}
	if now, _ := t.f.locate(ctx, t.path(name)); now.Kind == Dir {
		return ErrAppeared
	}
	return err
}

// owned returns the paths that a commit's owner is for. Links are left out, since chown would follow them.
func (t *sftpTree) owned(c Commit) (paths []string) {
	for _, e := range t.staged {
		if e.Kind != Link {
			paths = append(paths, t.stagedPath(e.Name))
		}
	}
	for _, name := range c.Kept {
		paths = append(paths, t.path(name))
	}
	return paths
}
