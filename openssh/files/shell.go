package files

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
)

// shellFS works through scripts.
type shellFS struct {
	*link
	triedBulk bool
}

func (*shellFS) Close() {}

func (f *shellFS) Abs(_ context.Context, path string) (string, error) {
	if err := checkPath(path); err != nil {
		return "", err
	}
	return f.host.Abs(path)
}

func checkPath(path string) error {
	const longest = 4096
	switch {
	case strings.Contains(path, "\x00"):
		return errors.New("a path cannot hold a NUL byte")
	case len(path) > longest:
		return errors.New("the path is over the limit of 4096 bytes")
	}
	return nil
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

// small runs an operation of small.sh, and returns the entry and the sum that it prints, if any.
func (l *link) small(ctx context.Context, args ...string) (e Entry, sum string, err error) {
	s := l.start(ctx, invocation{files: []string{"backups", "small"}, args: args, named: true})
	for s.more() {
		switch s.tag {
		case tagEntry:
			e, err = s.entry()
		case tagLink:
			e.Target = s.line()
		case tagHash:
			sum = sumIn(s.text())
		}
	}
	return e, sum, cmp.Or(s.wait(), err)
}

func (f *shellFS) Stat(ctx context.Context, path string) (Entry, error) {
	e, _, err := f.small(ctx, "stat", path)
	return e, err
}

// Sum serves both back ends: SFTP cannot hash, but its host may have a shell that can.
func (l *link) Sum(ctx context.Context, path string, length int64) (string, error) {
	if l.noSum != "" {
		return "", nil
	}
	_, sum, err := l.small(ctx, "sum", path, itoa(length))
	if errors.Is(err, errUnhashed) {
		return "", nil
	}
	return sum, err
}

func (f *shellFS) Mkdir(ctx context.Context, path string, parents bool) error {
	operation := "mkdir"
	if parents {
		operation = "mkdirs"
	}
	_, _, err := f.small(ctx, operation, path)
	return err
}

func (f *shellFS) Delete(ctx context.Context, path string) (Kind, error) {
	e, _, err := f.small(ctx, "delete", path)
	return e.Kind, err
}

func (f *shellFS) Read(ctx context.Context, paths []string, window Window) ([]Page, error) {
	s := f.start(ctx, invocation{files: []string{"backups", "read"}, args: append([]string{itoa(window.Line), itoa(window.Offset), itoa(window.Length)}, paths...)})
	pages := make([]Page, len(paths))
	for i := range pages {
		pages[i] = s.page(window)
	}
	return pages, s.wait()
}

func (s *script) page(window Window) (page Page) {
	for s.more() {
		switch s.tag {
		case tagEntry:
			var e Entry
			if e, page.Err = s.entry(); page.Err == nil {
				page.Size, page.Err = e.Size, e.needFile()
			}
		case tagUnread:
			page.Err = refusal(s.text(), "")
		case tagOffset:
			page.Offset = s.number()
		case tagData:
			page.Data, _ = io.ReadAll(io.LimitReader(s, window.Length))
		case tagWords:
			// Where SIGPIPE is ignored, tail complains of a page that is full.
			if words := s.text(); words != "" && int64(len(page.Data)) < window.Length {
				page.Err = lastReason(words)
			}
		}
	}
	return page
}

func (e Entry) needFile() error {
	switch e.Kind {
	case File:
		return nil
	case Dir:
		return ErrIsDir
	default:
		return ErrSpecial
	}
}

func (f *shellFS) List(ctx context.Context, folder string, query Query) (*Listing, error) {
	s := f.start(ctx, invocation{files: []string{"walk", "list"}, named: true, args: append([]string{folder, strconv.Itoa(query.Depth)}, query.tests()...)})
	listing, err := s.listing(query)
	if err != nil || listing.Truncated {
		s.abort()
		return listing, err
	}
	return listing, s.wait()
}

// tests are the operands of walk.sh's function of that name.
func (q Query) tests() []string {
	size := func(bytes *int64) string {
		if bytes == nil {
			return ""
		}
		return itoa(*bytes)
	}
	kind := map[Kind]string{File: "f", Dir: "d", Link: "l"}[q.Kind]
	return []string{strings.Join(q.Prune, "/"), q.Name, kind, size(q.MinSize), size(q.MaxSize), q.Newer}
}

// listing reads the records of walks, up to the end of the answer or the query's limit.
func (s *script) listing(query Query) (*Listing, error) {
	listing, targets, missing := &Listing{}, map[string]string{}, map[problem]bool{}
	for !listing.Truncated && s.more() {
		switch s.tag {
		case tagEntry:
			e, err := s.entry()
			if err != nil {
				return nil, err
			}
			listing.add(e, query.Limit)
		case tagLink:
			name, target, _ := strings.Cut(s.line(), "\x00")
			targets[strings.TrimPrefix(name, "./")] = target
		case tagMissing:
			missing[lastReason(s.text())] = true
		case tagWords:
			listing.addComplaints(s.text(), missing)
		}
		listing.Truncated = listing.Truncated || max(len(targets), len(listing.Unreadable)) > query.Limit
	}
	for i := range listing.Entries {
		listing.Entries[i].Target = targets[listing.Entries[i].Name]
	}
	return listing, nil
}

// addComplaints takes what find said, but for the reasons that this host gives for a missing file. A line in
// which no path can be made out is held against the whole tree.
func (l *Listing) addComplaints(words string, missing map[problem]bool) {
	for line := range strings.Lines(words) {
		reason, line := lastReason(line), strings.TrimSpace(line)
		name := strings.TrimSuffix(strings.TrimPrefix(line, "find: "), ": "+string(reason))
		// GNU quotes a name as C would.
		if quoted, found := strings.CutPrefix(name, "'"); found {
			name, _ = strconv.Unquote(`"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`).Replace(strings.TrimSuffix(quoted, "'")) + `"`)
		}
		switch name, named := strings.CutPrefix(name, "./"); {
		case missing[reason]:
		case named:
			l.Unreadable = append(l.Unreadable, Unreadable{name, string(reason)})
		default:
			l.Unreadable = append(l.Unreadable, Unreadable{".", line})
		}
	}
}
