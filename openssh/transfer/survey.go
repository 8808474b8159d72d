package transfer

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"ssh-mcp/openssh/files"
)

const maxEntries = 500_000

// survey is one side of a tree, without what is excluded.
type survey struct {
	// entries are sorted by inTreeOrder.
	entries []files.Entry
	// sheltering are the folders that hold something which is to stay.
	sheltering map[string]bool
}

// newSurvey accepts a listing only if it is whole and is a tree: every name is plain, and lies in a
// folder of the listing. With lenient, for a destination, what lies below something else is dropped.
// The survey takes over the listing's memory.
func newSurvey(listing *files.Listing, filter *filter, lenient bool) (*survey, error) {
	if listing.Truncated {
		return nil, fmt.Errorf("it has more than %d entries, which is the limit. Use exclude, or transfer its folders one by one", maxEntries)
	}
	s := &survey{entries: listing.Entries[:0], sheltering: map[string]bool{}}
	sortTree(listing.Entries)
	left := map[string]bool{}
	for _, e := range listing.Entries {
		repeated := len(s.entries) > 0 && s.entries[len(s.entries)-1].Name == e.Name
		parent := path.Dir(e.Name)
		switch misplaced := e.Name != "." && s.find(parent).Kind != files.Dir; {
		case !isPlain(e.Name):
			return nil, errHostile(e.Name)
		case left[parent] || filter.leaves(e):
			left[e.Name] = true
			s.shelter(e.Name)
		case (repeated || misplaced) && !lenient:
			return nil, errHostile(e.Name)
		case !repeated && !misplaced:
			s.entries = append(s.entries, e)
		}
	}
	for _, unreadable := range listing.Unreadable {
		listed := s.find(unreadable.Name).Kind != ""
		if excluded := left[unreadable.Name] || left[path.Dir(unreadable.Name)]; listed || (!excluded && !lenient) {
			return nil, fmt.Errorf("%s cannot be read (%s), so nothing was changed. Use exclude, or sudo on the host", files.Shown(unreadable.Name), unreadable.Reason)
		}
	}
	if s.find(".").Kind != files.Dir {
		return nil, errors.New("the directory could not be listed")
	}
	return s, nil
}

func sortTree(entries []files.Entry) {
	slices.SortStableFunc(entries, func(a, b files.Entry) int { return inTreeOrder(a.Name, b.Name) })
}

// shelter keeps the folders above a name from being removed.
func (s *survey) shelter(name string) {
	for name = path.Dir(name); !s.sheltering[name]; name = path.Dir(name) {
		s.sheltering[name] = true
	}
}

// inTreeOrder sorts the root first, and so each folder before its content.
func inTreeOrder(a, b string) int {
	if a == "." {
		a = ""
	}
	if b == "." {
		b = ""
	}
	return strings.Compare(a, b)
}

// find returns the entry of that name, or one with no Kind. An index would take as much memory as the entries.
func (s *survey) find(name string) files.Entry {
	at := sort.Search(len(s.entries), func(i int) bool { return inTreeOrder(s.entries[i].Name, name) >= 0 })
	if at == len(s.entries) || s.entries[at].Name != name {
		return files.Entry{}
	}
	return s.entries[at]
}

func (s *survey) folders() (names []string) {
	for _, e := range s.entries {
		if e.Kind == files.Dir {
			names = append(names, e.Name)
		}
	}
	return names
}
