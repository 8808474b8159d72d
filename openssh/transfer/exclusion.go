package transfer

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ssh-mcp/openssh/files"
)

// Exclusion says what a transfer leaves alone on both sides.
type Exclusion []pattern

type pattern struct {
	glob                           string
	anchored, foldersOnly, negated bool
}

// ParseExclusion reads patterns as in a .gitignore: one with no slash matches a name at any depth, one
// with a slash a path from the root, and one that ends in a slash only folders. One that starts with ! takes back
// those before it.
func ParseExclusion(texts []string) (Exclusion, error) {
	var exclusion Exclusion
	for _, text := range texts {
		glob, negated := strings.CutPrefix(strings.TrimSpace(text), "!")
		glob, foldersOnly := strings.CutSuffix(glob, "/")
		p := pattern{
			glob: strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), anchored: strings.Contains(glob, "/"),
			foldersOnly: foldersOnly, negated: negated,
		}
		if p.glob == "" || strings.Contains(glob, "\x00") || !doublestar.ValidatePattern(p.glob) {
			return nil, fmt.Errorf("exclude pattern %q is not a valid pattern, such as *.log, node_modules or build/**", text)
		}
		// If a/** matched a itself, nothing in it could be taken back.
		for i, earlier := range exclusion {
			if negated && strings.HasSuffix(earlier.glob, "/**") {
				exclusion[i].glob += "/*"
			}
		}
		exclusion = append(exclusion, p)
	}
	return exclusion, nil
}

// verdict is that of the last pattern that matches an entry by itself, and not by the folders above it.
func (x Exclusion) verdict(e files.Entry) (excluded, matched bool) {
	for _, p := range slices.Backward(x) {
		name := e.Name
		if !p.anchored {
			name = path.Base(name)
		}
		if (!p.foldersOnly || e.Kind == files.Dir) && doublestar.MatchUnvalidated(p.glob, name) {
			return !p.negated, true
		}
	}
	return false, false
}

// query is a walk that does not enter such excluded folders as a host can tell.
func (x Exclusion) query() files.Query {
	query := files.Query{Limit: maxEntries}
	for _, p := range x {
		if p.negated {
			query.Prune = slices.DeleteFunc(query.Prune, p.mayTakeBack)
		} else if !p.anchored && !strings.ContainsAny(p.glob, `?[{\`) {
			query.Prune = append(query.Prune, p.glob)
		}
	}
	return query
}

// mayTakeBack is false only if no name can match both p and a pattern for a name.
func (p pattern) mayTakeBack(glob string) bool {
	last, isPlain := path.Base(p.glob), func(glob string) bool { return !strings.ContainsAny(glob, `*?[{\`) }
	switch {
	case strings.ContainsAny(p.glob, `{\`):
		return true
	case isPlain(last):
		return doublestar.MatchUnvalidated(glob, last)
	case isPlain(glob):
		return doublestar.MatchUnvalidated(last, glob)
	}
	return true
}
