package transfer

import (
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ssh-mcp/openssh/files"
)

// Exclusion says what a transfer leaves alone on both sides.
type Exclusion []pattern

type pattern struct {
	glob                  string
	anchored, foldersOnly bool
}

// ParseExclusion reads patterns as in a .gitignore: one with no slash matches a name at any depth, one
// with a slash a path from the root, and one that ends in a slash only folders.
func ParseExclusion(texts []string) (Exclusion, error) {
	var exclusion Exclusion
	for _, text := range texts {
		glob, foldersOnly := strings.CutSuffix(strings.TrimSpace(text), "/")
		p := pattern{
			glob: strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), anchored: strings.Contains(glob, "/"),
			foldersOnly: foldersOnly,
		}
		switch {
		case strings.HasPrefix(glob, "!"):
			return nil, fmt.Errorf(`exclude pattern %q: a pattern cannot be negated; for a name that starts with !, write \! there`, text)
		case p.glob == "" || strings.Contains(glob, "\x00") || !doublestar.ValidatePattern(p.glob):
			return nil, fmt.Errorf("exclude pattern %q is not a valid pattern, such as *.log, node_modules or build/**", text)
		}
		exclusion = append(exclusion, p)
	}
	return exclusion, nil
}

// matches judges an entry by itself, and not by the folders above it.
func (x Exclusion) matches(e files.Entry) bool {
	if e.Name == "." {
		return false
	}
	for _, p := range x {
		name := e.Name
		if !p.anchored {
			name = path.Base(name)
		}
		if (!p.foldersOnly || e.Kind == files.Dir) && doublestar.MatchUnvalidated(p.glob, name) {
			return true
		}
	}
	return files.IsStage(e.Name)
}

// query is a walk that does not enter such excluded folders as a host can tell.
func (x Exclusion) query() files.Query {
	query := files.Query{Limit: maxEntries}
	for _, p := range x {
		if !p.anchored && !strings.ContainsAny(p.glob, `?[{\`) {
			query.Prune = append(query.Prune, p.glob)
		}
	}
	return query
}
