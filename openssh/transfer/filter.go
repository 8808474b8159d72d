package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"ssh-mcp/openssh/files"
)

const (
	ignoreFile = ".gitignore"
	// maxIgnoreFile bounds one such file.
	maxIgnoreFile = 1 << 20
)

// filter is all that a transfer leaves alone on both sides. A job's own patterns win over the source's .gitignore files.
type filter struct {
	exclusion Exclusion
	// ignored is nil unless those files count.
	ignored *gitignore.Matcher
}

func newFilter(job Job) *filter {
	if !job.Gitignore {
		return &filter{exclusion: job.Exclude}
	}
	return &filter{slices.Concat(Exclusion{{glob: ".git"}}, job.Exclude), gitignore.New("")}
}

func (f *filter) query() files.Query { return f.exclusion.query() }

// leaves judges an entry whose folder is not left alone.
func (f *filter) leaves(e files.Entry) bool {
	if e.Name == "." || files.IsStage(e.Name) {
		return e.Name != "."
	}
	if excluded, matched := f.exclusion.verdict(e); matched || f.ignored == nil {
		return excluded
	}
	// If its folder is ignored too, then a pattern with ! has taken that back, with all that is in it.
	folder := path.Dir(e.Name)
	return f.ignored.MatchPath(e.Name, e.Kind == files.Dir) && (folder == "." || !f.ignored.MatchPath(folder, true))
}

// add takes the .gitignore of a folder. Those of the folders above it must come first.
func (f *filter) add(folder string, content []byte, err error) error {
	if err == nil && len(content) > maxIgnoreFile {
		err = errors.New("it is over 1 MiB")
	} else if err == nil && slices.Contains(content, 0) {
		err = errors.New("it has NUL bytes, as in UTF-16, which git does not read either")
	}
	if err != nil {
		return fmt.Errorf("%s cannot be used, so nothing was changed: %w", files.Shown(path.Join(folder, ignoreFile)), err)
	}
	if folder == "." {
		folder = ""
	}
	f.ignored.AddPatterns(content, folder)
	return nil
}

// readLocal adds the .gitignore of a local folder, if there is one. Like git, it follows no link to it.
func (f *filter) readLocal(folder, full string) error {
	if f.ignored == nil {
		return nil
	}
	name := filepath.Join(full, ignoreFile)
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // The walk reports a folder that cannot be read.
	}
	content, err := os.ReadFile(name)
	return f.add(folder, content, err)
}

// ignoringSource is a download's source that gives its .gitignore files to a filter as it is listed.
type ignoringSource struct {
	files.Tree
	remote files.FS
	filter *filter
	allow  func(path string) error
}

func (s ignoringSource) List(ctx context.Context, folders []string, query files.Query) (*files.Listing, error) {
	listing, err := s.Tree.List(ctx, folders, query)
	if err != nil || s.filter.ignored == nil {
		return listing, err
	}
	var found []string
	for _, e := range listing.Entries {
		if e.Kind == files.File && path.Base(e.Name) == ignoreFile && isPlain(e.Name) {
			found = append(found, path.Dir(e.Name))
		}
	}
	depth := func(folder string) int { return strings.Count(path.Clean("/"+folder+"/x"), "/") }
	slices.SortStableFunc(found, func(a, b string) int { return depth(a) - depth(b) })
	// Each batch costs a round trip. Those in a folder that is left alone, such as node_modules, are not read.
	const atOnce = 50
	for len(found) > 0 {
		level := depth(found[0])
		batch := slices.IndexFunc(found[:min(len(found), atOnce)], func(folder string) bool { return depth(folder) > level })
		if batch < 0 {
			batch = min(len(found), atOnce)
		}
		if err := s.read(ctx, slices.DeleteFunc(found[:batch], s.isLeftAlone)); err != nil {
			return nil, err
		}
		found = found[batch:]
	}
	return listing, nil
}

func (s ignoringSource) isLeftAlone(folder string) bool {
	return folder != "." && (s.isLeftAlone(path.Dir(folder)) || s.filter.leaves(files.Entry{Name: folder, Kind: files.Dir}))
}

func (s ignoringSource) read(ctx context.Context, folders []string) error {
	if len(folders) == 0 {
		return nil
	}
	paths := make([]string, len(folders))
	for i, folder := range folders {
		paths[i] = path.Join(s.Root().Name, folder, ignoreFile)
		if err := s.allow(paths[i]); err != nil {
			return err
		}
	}
	pages, err := s.remote.Read(ctx, paths, files.Window{Length: maxIgnoreFile + 1})
	for i, page := range pages {
		if err == nil && !errors.Is(page.Err, fs.ErrNotExist) {
			err = s.filter.add(folders[i], page.Data, page.Err)
		}
	}
	return err
}
