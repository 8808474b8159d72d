package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// sftpTree is both ends of a transfer through SFTP.
type sftpTree struct {
	f    *sftpFS
	root Entry
	// stage and staged are set by Stage.
	stage  *sftpStage
	staged []Entry
	// folders are those that a destination was listed with.
	folders map[string]Entry
	// ctx is the call's, for Close.
	ctx context.Context
}

func (f *sftpFS) OpenSource(ctx context.Context, name string, _ Query) (Source, error) {
	root, err := f.locate(ctx, name)
	if err == nil && root.Kind != Dir {
		err = root.needFile()
	}
	f.nameBackups(root.Name)
	if err == nil && root.Kind == File && root.Size > SmallFile {
		// A partial copy is known by its source's time.
		err = f.sharpen(ctx, "", []*Entry{&root})
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return &sftpTree{f: f, root: root, ctx: ctx}, nil
}

func (f *sftpFS) OpenDestination(ctx context.Context, folder string) (Destination, error) {
	root, err := f.locate(ctx, folder)
	if errors.Is(err, fs.ErrNotExist) {
		root = Entry{Name: folder}
		root.Mode, err = f.inheritedSetgid(ctx, folder)
	} else if err == nil && root.Kind != Dir {
		err = ErrNotDir
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return &sftpTree{f: f, root: root, ctx: ctx}, nil
}

// inheritedSetgid returns the setgid bit that a new folder gets from the nearest one above it.
func (f *sftpFS) inheritedSetgid(ctx context.Context, name string) (uint32, error) {
	for {
		name = path.Dir(name)
		if above, err := f.locate(ctx, name); !errors.Is(err, fs.ErrNotExist) || name == "/" {
			return above.Mode & setgid, err
		}
	}
}

func (t *sftpTree) Root() Entry { return t.root }

func (t *sftpTree) Close() {
	if t.stage != nil {
		t.stage.close(t.ctx)
		t.stage = nil
	}
	t.f.Close()
}

func (t *sftpTree) path(name string) string { return path.Join(t.root.Name, name) }

func (t *sftpTree) List(ctx context.Context, folders []string, query Query) (*Listing, error) {
	wanted := map[string]bool{}
	for _, folder := range folders {
		wanted[folder] = true
	}
	listing, err := t.f.walk(ctx, t.root, query, func(name string) bool { return folders == nil || wanted[name] })
	if err == nil {
		err = t.f.unmaskAll(ctx, t.root.Name, listing.Entries)
	}
	if err != nil {
		return nil, err
	}
	t.folders = map[string]Entry{}
	var links []*Entry
	var commands []string
	for i := range listing.Entries {
		if e := &listing.Entries[i]; e.Kind == Link {
			links, commands = append(links, e), append(commands, "cd "+quote(t.path(e.Name)))
		} else if e.Kind == Dir {
			t.folders[e.Name] = *e
		}
	}
	replies, err := t.f.run(ctx, commands...)
	for i, reply := range replies {
		// sftp cannot read a link's text, so a link is rebuilt from where it leads.
		end := resolved(t.path(links[i].Name), reply)
		if links[i].Target = end; strings.HasPrefix(end+"/", t.root.Name+"/") {
			relative, _ := filepath.Rel(path.Dir(t.path(links[i].Name)), end)
			links[i].Target = filepath.ToSlash(relative)
		}
	}
	return listing, err
}

// sums hashes files below folder through the host's shell, if it has one.
func (t *sftpTree) sums(ctx context.Context, folder string, of []Entry) (map[string]string, error) {
	sums := map[string]string{}
	if t.f.noSum != "" || len(of) == 0 {
		return sums, nil
	}
	t.f.Close()
	call := sumsScript.With(sumsInputs{t.f.pathInputs(folder), t.f.hashers()})
	s := &shellTree{running: t.f.converse(ctx, call)}
	var r request
	r.sums(names(of))
	s.ask(&r)
	for s.more() {
		s.readSums(sums)
	}
	if err := s.wait(); !errors.Is(err, errUnhashed) {
		return sums, err
	}
	return map[string]string{}, nil
}

func (t *sftpTree) Prints(ctx context.Context, of []Entry) (map[string]Print, error) {
	prints := make(map[string]Print, len(of))
	sums, err := t.sums(ctx, t.root.Name, of)
	for name, sum := range sums {
		prints[name] = Print{Sum: sum}
	}
	if err != nil || t.f.noSum == "" {
		return prints, err
	}
	sharp := make([]*Entry, len(of))
	for i, e := range of {
		sharp[i] = &e
	}
	err = t.f.sharpen(ctx, t.root.Name, sharp)
	for _, e := range sharp {
		if e.Precision == 0 {
			prints[e.Name] = Print{Modified: e.Modified}
		}
	}
	return prints, err
}

// get fetches a file with its time, or the part of it that local lacks.
func (f *sftpFS) get(ctx context.Context, remote, local string) error {
	command := "get -p "
	if info, err := os.Stat(local); err == nil && info.Size() > 0 {
		command = "reget -p "
	}
	err := f.do(ctx, command+quote(remote)+" "+quoteLocal(local))
	// The host's mode may be setuid, or keep us from reading the copy.
	return cmp.Or(err, os.Chmod(local, 0o600))
}

func (t *sftpTree) Copy(ctx context.Context, local string, verify bool) (string, error) {
	if err := t.f.get(ctx, t.root.Name, local); err != nil || !verify {
		return "", err
	}
	return t.f.Sum(ctx, t.root.Name, Whole)
}

func (t *sftpTree) Fetch(ctx context.Context, wanted []Entry, inbox Inbox, verify bool) (map[string]string, error) {
	for _, e := range wanted {
		if err := inbox.Collect(e.Name,
			func(local string) error { return t.f.get(ctx, t.path(e.Name), local) }); err != nil {
			return nil, fmt.Errorf("%w\nNothing was replaced", At(e.Name, err))
		}
	}
	if !verify {
		return nil, nil
	}
	return t.sums(ctx, t.root.Name, wanted)
}
