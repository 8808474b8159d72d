// Package sshconfig reads the text of an ssh config and of everything that it includes.
//
// No connection depends on its reading: only ssh -G decides what applies to a host. It tells which
// files are involved, which aliases they define, and whether they have changed.
package sshconfig

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Line is one line that is not blank. A line that holds only a comment has no Keyword.
type Line struct {
	File    string
	Number  int
	Keyword string // in lower case
	Args    []string
	Comment string

	// included are the files that an Include line names.
	included []string
}

// Root is a file that ssh reads without being told to by an Include.
type Root struct {
	Path string
	// IncludeDir is where its relative includes are found: ~/.ssh, or the system config's folder.
	IncludeDir string
}

// Snapshot is a config as it was at one moment.
type Snapshot struct {
	// Files are those that were read.
	Files []string
	// Patterns are the roots and the includes as absolute globs, whether or not they match yet.
	Patterns []string
	// Digest differs between snapshots whose text differs.
	Digest [sha256.Size]byte
	// Volatile says that ssh -G can answer differently although no file has changed.
	Volatile bool
	// Flaws are sentences on faults that keep ssh from reading the config. Only ssh finds them all.
	Flaws []string

	cyclic  bool
	roots   []Root
	lines   map[string][]Line // by file
	reading map[string]bool
	home    string
	taken   time.Time
	watched map[string]fs.FileInfo // nil for a path that is absent
	seen    map[string]bool
}

// Read follows roots and their includes. A file that is absent or unreadable adds no lines.
func Read(home string, roots ...Root) *Snapshot {
	s := &Snapshot{
		home: home, taken: time.Now(), roots: roots,
		lines: map[string][]Line{}, reading: map[string]bool{}, watched: map[string]fs.FileInfo{},
		seen: map[string]bool{},
	}
	for _, root := range roots {
		s.Patterns = append(s.Patterns, root.Path)
		s.readFile(root.Path, root.IncludeDir)
	}
	return s
}

func (s *Snapshot) readFile(path, includeDir string) {
	if s.seen[path] {
		return
	}
	s.seen[path] = true
	info := s.watch(path)
	if info == nil || !info.Mode().IsRegular() {
		return
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return
	}
	s.Files = append(s.Files, path)
	s.Digest = sha256.Sum256(fmt.Appendf(nil, "%x %q %o %x", s.Digest, path, info.Mode(), sha256.Sum256(text)))
	text, marked := bytes.CutPrefix(text, []byte("\uFEFF"))
	if marked {
		s.Flaws = append(s.Flaws, path+" starts with a byte order mark, so ssh refuses the whole config. Save it as UTF-8 without one.")
	}
	if bytes.IndexByte(text, 0) >= 0 {
		s.Flaws = append(s.Flaws, path+" holds NUL bytes, as a file in UTF-16 does, and ssh cannot read that. Save it as UTF-8.")
	}
	s.reading[path] = true
	defer delete(s.reading, path)
	lines := make([]Line, 0, bytes.Count(text, []byte("\n"))+1)
	number := 0
	for raw := range strings.Lines(string(text)) {
		number++
		raw, _, _ = strings.Cut(raw, "\x00") // where ssh ends the line
		line := parseLine(raw)
		if line.Keyword == "" && line.Comment == "" {
			continue
		}
		line.File, line.Number = path, number
		s.Volatile = s.Volatile || line.volatile()
		if line.Keyword == "include" {
			for _, pattern := range line.Args {
				s.include(&line, pattern, includeDir)
			}
		}
		lines = append(lines, line)
	}
	s.lines[path] = lines
}

func (s *Snapshot) include(line *Line, pattern, includeDir string) {
	pattern = os.Expand(pattern, os.Getenv)
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		pattern = filepath.Join(s.home, rest)
	} else if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(includeDir, pattern)
	}
	s.Patterns = append(s.Patterns, pattern)
	for _, path := range s.expand(pattern) {
		if s.reading[path] && !s.cyclic {
			s.cyclic = true
			s.Flaws = append(s.Flaws, fmt.Sprintf("The Include at %s line %d leads back to its own file, so ssh refuses the whole config.", line.File, line.Number))
		}
		line.included = append(line.included, path)
		s.readFile(path, includeDir)
	}
}

// expand globs pattern and watches each folder in which a new match could appear.
func (s *Snapshot) expand(pattern string) []string {
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}
	}
	var paths []string
	name := filepath.Base(pattern)
	for _, dir := range s.expand(filepath.Dir(pattern)) {
		s.watch(dir)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			hidden := entry.Name()[0] == '.' && name[0] != '.'
			if matched, _ := filepath.Match(name, entry.Name()); matched && !hidden {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}

func (s *Snapshot) watch(path string) fs.FileInfo {
	info, _ := os.Stat(path)
	s.watched[path] = info
	return info
}

// Current reports whether reading again would certainly give the same snapshot.
func (s *Snapshot) Current() bool {
	for path, was := range s.watched {
		now, _ := os.Stat(path)
		if was == nil || now == nil {
			if (was == nil) != (now == nil) {
				return false
			}
			continue
		}
		if !os.SameFile(was, now) || was.Size() != now.Size() || was.Mode() != now.Mode() ||
			!was.ModTime().Equal(now.ModTime()) {
			return false
		}
		// File times are coarse: a second edit in the same tick as the first leaves no trace.
		if was.Mode()&fs.ModeDevice == 0 && s.taken.Sub(was.ModTime()).Abs() < 2*time.Second {
			return false
		}
	}
	return true
}

// Sets reports whether any line, for any host, gives keyword this value.
func (s *Snapshot) Sets(keyword, value string) bool {
	for _, lines := range s.lines {
		for _, line := range lines {
			if line.Keyword == keyword && len(line.Args) > 0 && strings.EqualFold(line.Args[0], value) {
				return true
			}
		}
	}
	return false
}

// Watches reports whether [Snapshot.Current] notices a change to the file at path.
func (s *Snapshot) Watches(path string) bool {
	return s.seen[path] || s.seen[filepath.Clean(path)]
}
