package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"ssh-mcp/openssh/files"
	"ssh-mcp/tools/internal/call"
)

// LsTool is ssh_ls.
var LsTool = call.Define(call.Spec[lsInput, *lsResult]{
	About: call.About{
		Name: "ssh_ls", OtherName: "ssh_file_list", Title: "List a remote directory", Effect: call.Reads,
		Description: "List a remote directory with types, sizes, modes, owners and times.",
	},
	Handle: listDirectory,
})

// FindTool is ssh_find.
var FindTool = call.Define(call.Spec[findInput, *findResult]{
	About: call.About{
		Name: "ssh_find", Title: "Find remote files", Effect: call.Reads,
		Description: "Find paths below a remote directory by name, type, size or age.",
	},
	Handle: findFiles,
})

// maxListed bounds a listing, of which all but the first part goes to ssh_output.
const maxListed = 20_000

type lsInput struct {
	pathInput
	Pattern   string `json:"pattern" role:"text" doc:"Name glob"`
	Recursive bool   `json:"recursive" doc:"All levels"`
}

type findInput struct {
	pathInput
	Name     string `json:"name" role:"text" doc:"Glob"`
	Type     string `json:"type" role:"text" enum:"f,d,l"`
	Maxdepth *int   `json:"maxdepth" max:"4096"`
	Minsize  string `json:"minsize" role:"text" doc:"Such as 100k or 1M"`
	Maxsize  string `json:"maxsize" role:"text"`
	Newer    string `json:"newer" role:"remote-path" doc:"Than this path"`
}

// walked is what both tools say of a walk.
type walked struct {
	call.Record
	Path       string   `json:"path"`
	Unreadable []string `json:"unreadable"`
	Truncated  bool     `json:"truncated"`
}

func (w *walked) withUnreadable(lines []string) string {
	for _, unreadable := range w.Unreadable {
		lines = append(lines, "[not searched: "+unreadable+"]")
	}
	return strings.Join(lines, "\n")
}

type lsResult struct {
	walked
	Entries []listedEntry `json:"entries"`
	Legend  call.Legend   `json:"legend"`
}

type listedEntry struct {
	Name string `json:"name"`
	attributes
}

var kindMeanings = map[files.Kind]string{
	files.File:  "A regular file.",
	files.Dir:   "A directory; size is its own, not that of its content.",
	files.Link:  "A symbolic link, which was not followed.",
	files.Other: "A FIFO, socket or device.",
}

func (r *lsResult) AsText() string {
	lines := []string{fmt.Sprintf("%s: %d listed", files.Shown(r.Path), len(r.Entries))}
	for _, e := range r.Entries {
		line := fmt.Sprintf("%-7s %4s %s:%s %9d %s %s", e.Type, e.Mode, e.Owner, e.Group, e.Size, e.modified(), files.Shown(e.Name))
		if e.Target != nil {
			line += " -> " + files.Shown(*e.Target)
		}
		lines = append(lines, line)
	}
	return r.withUnreadable(lines)
}

type findResult struct {
	walked
	Paths []string `json:"paths"`
}

func (r *findResult) AsText() string {
	lines := make([]string, len(r.Paths))
	for i, found := range r.Paths {
		lines[i] = files.Shown(found)
	}
	if len(lines) == 0 {
		lines = []string{"Nothing matches in " + files.Shown(r.Path) + "."}
	}
	return r.withUnreadable(lines)
}

// walk returns the entries that policy allows, by name.
func walk(ctx context.Context, c *call.Call, folder string, query files.Query, into *walked) ([]files.Entry, error) {
	if strings.Contains(query.Name, "/") {
		return nil, fmt.Errorf("the pattern %q holds a slash, but is matched against a name alone; put the folder in path", query.Name)
	}
	into.Path, query.Limit = folder, maxListed
	paths := []*string{&into.Path}
	if query.Newer != "" {
		paths = append(paths, &query.Newer)
	}
	remote, err := openFiles(ctx, c, false, paths...)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	listing, err := remote.List(ctx, into.Path, query)
	if errors.Is(err, files.ErrNotDir) {
		err = fmt.Errorf("%w; ssh_stat describes a file", err)
	}
	if err != nil {
		return nil, files.At(into.Path, err)
	}
	if into.Truncated = listing.Truncated; into.Truncated {
		c.Note(fmt.Sprintf("The walk stopped at %d entries, so others may be missing anywhere in the list. Narrow it by a pattern or a deeper path.", maxListed))
	}
	refused := func(name string) bool { return c.AllowRemote(into.join(name)) != nil }
	for _, unreadable := range listing.Unreadable {
		if !refused(unreadable.Name) {
			into.Unreadable = append(into.Unreadable, files.Shown(into.join(unreadable.Name))+": "+unreadable.Reason)
		}
	}
	slices.Sort(into.Unreadable)
	all := len(listing.Entries)
	entries := slices.DeleteFunc(listing.Entries, func(e files.Entry) bool { return refused(e.Name) })
	if len(entries) < all {
		c.Note(fmt.Sprintf("pathSecurity hides %d of the entries.", all-len(entries)))
	}
	if slices.ContainsFunc(entries, func(e files.Entry) bool { return !utf8.ValidString(e.Name) }) {
		c.Note("Some names are not UTF-8. The text shows their bytes as escapes; in the structure they are replaced with \uFFFD.")
	}
	slices.SortFunc(entries, func(a, b files.Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, nil
}

// join folds nothing of the walk's own path, because a/link/.. is not a.
func (w *walked) join(name string) string {
	if name == "." {
		return w.Path
	}
	return strings.TrimSuffix(w.Path, "/") + "/" + name
}

func listDirectory(ctx context.Context, c *call.Call, in *lsInput) (*lsResult, error) {
	result, query := &lsResult{}, files.Query{Depth: 1, Name: in.Pattern}
	if in.Recursive {
		query.Depth = 0
	}
	entries, err := walk(ctx, c, in.Path, query, &result.walked)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.Name != "." {
			result.Entries = append(result.Entries, listedEntry{e.Name, attributesOf(e)})
			call.Explain(&result.Legend, "entries[].type", e.Kind, kindMeanings)
		}
	}
	return result, nil
}

func findFiles(ctx context.Context, c *call.Call, in *findInput) (*findResult, error) {
	query := files.Query{Name: in.Name, Newer: in.Newer, Kind: map[string]files.Kind{"f": files.File, "d": files.Dir, "l": files.Link}[in.Type]}
	if in.Maxdepth != nil {
		query.Depth = max(*in.Maxdepth, 1)
	}
	var minErr, maxErr error
	query.MinSize, minErr = parseSize("minsize", in.Minsize)
	query.MaxSize, maxErr = parseSize("maxsize", in.Maxsize)
	if err := cmp.Or(minErr, maxErr); err != nil {
		return nil, err
	}
	result := &findResult{}
	entries, err := walk(ctx, c, in.Path, query, &result.walked)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		// find is given ".", so it has matched the pattern against that and not the folder's name.
		isRoot := e.Name == "."
		if matched, _ := path.Match(in.Name, path.Base(result.Path)); isRoot && in.Name != "" && !matched {
			continue
		}
		if isRoot || in.Maxdepth == nil || *in.Maxdepth > 0 {
			result.Paths = append(result.Paths, result.join(e.Name))
		}
	}
	slices.Sort(result.Paths)
	return result, nil
}

// parseSize reads bytes, or a number with k, M, G or T, which are powers of 1,024.
func parseSize(name, text string) (*int64, error) {
	if text == "" {
		return nil, nil
	}
	lower := strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimRight(lower, "kmgtibc ")
	unit := strings.TrimSpace(lower[len(digits):])
	power := slices.Index([]string{"", "k", "m", "g", "t"}, strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(unit, "c"), "b"), "i"))
	number, err := strconv.ParseFloat(digits, 64)
	if size := number * float64(int64(1)<<(10*max(power, 0))); err == nil && power >= 0 && size >= 0 && size < 1<<62 {
		return new(int64(size)), nil
	}
	return nil, fmt.Errorf("%s must be a size, such as 500, 100k or 1.5M, not %q", name, text)
}
