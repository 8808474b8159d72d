package sshconfig

import (
	"fmt"
	"slices"
	"strings"
)

// Alias is a name without wildcards on a Host line.
type Alias struct {
	Name string
	// Comment is what is written above, beside and directly below its Host line.
	Comment string
	// HostName, User and Port are empty where the config gives none, or where a Match could decide.
	HostName, User, Port string
	// Trapped is set for an alias that ssh does not know: its file is brought in by this Include,
	// which stands in the block of another host.
	Trapped *Line
}

// certainty is whether some lines apply to a host, as far as the text can tell.
type certainty int

const (
	never certainty = iota
	perhaps
	always
)

// block is a Host or Match line, or nil for the lines before the first.
type block struct {
	header *Line
	// host is nil where the text does not tell which hosts are meant, as for a Match.
	host *hostBlock
	// outer is the block that holds include, the line that brought in this block's file.
	outer   *block
	include *Line
}

func (b *block) appliesTo(name string) certainty {
	if b == nil {
		return always
	}
	own := perhaps
	switch args := b.header.Args; {
	case b.host != nil && !b.host.matches(name):
		return never
	case b.host != nil, len(args) == 1 && strings.EqualFold(args[0], "all"):
		own = always
	}
	return min(own, b.outer.appliesTo(name))
}

// setting is a HostName, User or Port line.
type setting struct {
	line *Line
	in   *block
}

// lister walks a config in ssh's order.
type lister struct {
	text    *Snapshot
	walked  map[string]bool
	aliases []Alias
	at      map[string]int // index in aliases

	settings []setting
	// byPrefix has indexes in settings, by what a name must start with for their block to apply.
	byPrefix map[string][]int
}

// Aliases lists each alias once, in the order of the config.
func (s *Snapshot) Aliases() []Alias {
	l := lister{text: s, walked: map[string]bool{}, at: map[string]int{}, byPrefix: map[string][]int{}}
	for _, root := range s.roots {
		l.walk(root.Path, nil, nil)
	}
	for i := range l.aliases {
		l.fill(&l.aliases[i])
	}
	return l.aliases
}

func (l *lister) walk(file string, outer *block, include *Line) {
	if l.text.cyclic && l.walked[file] {
		return
	}
	l.walked[file] = true
	lines, current := l.text.lines[file], outer
	for i := range lines {
		switch line := &lines[i]; line.Keyword {
		case "match":
			current = &block{header: line, outer: outer, include: include}
		case "host":
			current = &block{header: line, host: decodeHost(withComments(lines, i)), outer: outer, include: include}
			l.addAliases(current)
		case "include":
			for _, included := range line.included {
				l.walk(included, current, line)
			}
		case "hostname", "user", "port":
			l.addSetting(setting{line, current})
		}
	}
}

func (l *lister) addAliases(b *block) {
	if b.host == nil {
		return
	}
	comment := b.host.description()
	for _, name := range b.header.Args {
		if isPattern(name) || !b.host.matches(name) {
			continue
		}
		alias := Alias{Name: name, Comment: comment}
		for inner := b; inner.outer != nil && inner.outer.appliesTo(name) == never; inner = inner.outer {
			alias.Trapped = inner.include
		}
		switch at, seen := l.at[name]; {
		case !seen:
			l.at[name] = len(l.aliases)
			l.aliases = append(l.aliases, alias)
		case l.aliases[at].Trapped != nil:
			l.aliases[at] = alias
		case l.aliases[at].Comment == "":
			l.aliases[at].Comment = comment
		}
	}
}

func (l *lister) addSetting(s setting) {
	if len(s.line.Args) == 0 {
		return
	}
	at := len(l.settings)
	l.settings = append(l.settings, s)
	patterns := []string{"*"}
	if s.in != nil && s.in.header.Keyword == "host" {
		patterns = s.in.header.Args
	}
	for _, pattern := range patterns {
		prefix := pattern[:strings.IndexAny(pattern+"*", "*?")]
		l.byPrefix[prefix] = append(l.byPrefix[prefix], at)
	}
}

func (l *lister) fill(alias *Alias) {
	var candidates []int
	for length := range len(alias.Name) + 1 {
		candidates = append(candidates, l.byPrefix[alias.Name[:length]]...)
	}
	slices.Sort(candidates)
	first := func(keyword string) string {
		for _, at := range candidates {
			if s := l.settings[at]; s.line.Keyword == keyword {
				switch s.in.appliesTo(alias.Name) {
				case always:
					return s.line.Args[0]
				case perhaps:
					return ""
				case never:
				}
			}
		}
		return ""
	}
	alias.HostName, alias.User, alias.Port = first("hostname"), first("user"), first("port")
	if strings.Contains(alias.HostName, "%") {
		alias.HostName = strings.NewReplacer("%%", "%", "%h", alias.Name).Replace(alias.HostName)
	}
	if !strings.Contains(alias.HostName, ":") {
		alias.HostName = strings.ToLower(alias.HostName)
	}
}

// withComments returns the Host line at index at, and the comment lines that touch it.
func withComments(lines []Line, at int) []Line {
	touches := func(i, neighbour int) bool {
		return i >= 0 && i < len(lines) && lines[i].Keyword == "" &&
			lines[i].Number-lines[neighbour].Number == i-neighbour
	}
	first, last := at, at
	for touches(first-1, first) {
		first--
	}
	for touches(last+1, last) {
		last++
	}
	// Comments between two Host lines belong to the second.
	if last+1 < len(lines) && lines[last+1].Keyword == "host" {
		last = at
	}
	return lines[first : last+1]
}

// Advice says why ssh does not know a trapped alias, and how to mend that.
func (a Alias) Advice() string {
	return fmt.Sprintf("ssh ignores the Host block of %s, because the Include at %s line %d stands in another host's block. Move it above the first Host line.",
		a.Name, a.Trapped.File, a.Trapped.Number)
}
