package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ssh-mcp/openssh/run"
)

// Usage is where a host's disk space has gone.
type Usage struct {
	Attention   Findings     `json:"attention"`
	Unavailable []string     `json:"unavailable"`
	Gaps        Gaps         `json:"not_measured"`
	Filesystems []Filesystem `json:"filesystems"`
	Largest     []Folder     `json:"largest"`
	VarLog      []Entry      `json:"var_log"`
	Cache       []Entry      `json:"cache"`
	DeletedOpen []Entry      `json:"deleted_open" doc:"Deleted files whose space a process still holds"`
	Docker      *string      `json:"docker"`
	Journald    *string      `json:"journald"`
	Unreadable  []string     `json:"unreadable"   doc:"Their content is in no size"`
}

// Folder is the largest things in one folder, on its own file system.
type Folder struct {
	Path    string  `json:"path"`
	Total   *string `json:"total"`
	Partial bool    `json:"partial" doc:"Not all of it was counted"`
	Entries []Entry `json:"entries"`
	Depths
}

// Entry is a file or a folder, by the space that it takes on disk.
type Entry struct {
	Size  string `json:"size"`
	Bytes int64  `json:"bytes"`
	Path  string `json:"path"`
	PID   int    `json:"pid,omitempty"`
}

func newEntry(kib int64, path string) Entry {
	return Entry{Size: size(kib), Bytes: kib << 10, Path: path}
}

// UsageRequest says what to size.
type UsageRequest struct {
	// Folders are absolute.
	Folders []string
	Top     int
	// Visible reports whether a path may be named in the result.
	Visible func(path string) bool
}

// MeasureUsage sizes the folders, /var/log and the login's cache. After patience it returns what it has.
func MeasureUsage(ctx context.Context, host *run.Host, patience time.Duration, request UsageRequest) (Usage, error) {
	cache := strings.TrimSuffix(host.Home, "/") + "/.cache"
	folders := slices.Concat(request.Folders, []string{"/var/log", cache})
	r, err := probe(ctx, host, patience, usageProbe.With(usageInputs{
		folders: folders, searched: len(request.Folders), rows: request.Top + 1,
		heldFiles: heldFilesProgram, sizedFile: sizedFileProgram,
	}))
	return parseUsage(r, request, cache), err
}

func parseUsage(r reading, request UsageRequest, cache string) Usage {
	var u Usage
	var err error
	u.Filesystems, err = parseDisks(r, &u.Gaps)
	u.Gaps.add("filesystems", err)
	u.Attention.judgeDisks(u.Filesystems)
	numbered := func(i int) *section { return r.section(fmt.Sprint("usage", i)) }
	for i, path := range request.Folders {
		folder, err := u.readFolder(numbered(i), path, request)
		u.Gaps.add(path, err)
		u.readDepths(&folder, r.section(fmt.Sprint("files", i)), r.section(fmt.Sprint("inodes", i)), request)
		u.Largest = append(u.Largest, folder)
	}
	usual := func(i int, name, path string) []Entry {
		if !request.Visible(path) {
			u.Gaps.add(name, errors.New("the path rules do not allow "+path))
			return nil
		}
		s := numbered(len(request.Folders) + i)
		folder, err := u.readFolder(s, path, request)
		if s.status != noSuchPath {
			u.Gaps.add(name, err)
		}
		return folder.Entries
	}
	u.VarLog, u.Cache = usual(0, "var_log", "/var/log"), usual(1, "cache", cache)
	text := func(name string, s *section) *string {
		if s.absent() || !u.Gaps.add(name, s.failure()) {
			return nil
		}
		return new(s.text())
	}
	u.Docker, u.Journald = text("docker", r.section("storage")), text("journald", r.section("journal"))
	u.readHeld(r.section("held"), request)
	for _, gap := range u.Gaps {
		u.Unavailable = append(u.Unavailable, gap.What)
	}
	slices.Sort(u.Unreadable)
	u.Unreadable = slices.Compact(u.Unreadable)
	return u
}

// noSuchPath is the status with which usage.sh says that a folder does not exist.
const noSuchPath = 3

// readComplaints adds the folders that are closed to the user to u, and returns the first other complaint.
func (u *Usage) readComplaints(s *section, request UsageRequest) error {
	var first error
	for _, line := range s.complaints {
		path, closed := strings.CutPrefix(line, "\t")
		path = strings.Replace(path, "/./", "/", 1)
		if closed && request.Visible(path) {
			u.Unreadable = append(u.Unreadable, path)
		}
		if closed || first != nil {
			continue
		}
		first = errors.New(clip(line, 300))
		if start, end := strings.Index(line, "/"), strings.LastIndex(line, ": "); start >= 0 && start < end &&
			!request.Visible(strings.TrimRight(line[start:end], `'"`)) {
			first = errors.New("a path in it could not be read")
		}
	}
	return first
}

func (u *Usage) readFolder(s *section, path string, request UsageRequest) (Folder, error) {
	folder := Folder{Path: path, Partial: !s.ended || s.status != 0 || len(s.complaints) > 0}
	failure := u.readComplaints(s, request)
	for _, line := range s.lines {
		kib, name, _ := strings.Cut(line, "\t")
		// usage.sh adds "/." to a link.
		if strings.HasPrefix(name+"/", path+"/./") {
			name = path + name[len(path+"/."):]
		}
		switch {
		case name == path:
			folder.Total = new(size(whole(kib)))
		case strings.HasPrefix(name, path) && whole(kib) > 0 && len(folder.Entries) < request.Top &&
			request.Visible(name):
			folder.Entries = append(folder.Entries, newEntry(whole(kib), name))
		}
	}
	switch {
	case !s.ended && len(folder.Entries) > 0:
		return folder, fmt.Errorf("%s; what is listed was finished by then, and larger entries may be missing", s.unfinished)
	case !s.ended || s.absent():
		return folder, s.failure()
	case s.status != 0 && folder.Total == nil:
		return folder, cmp.Or(failure, s.failure())
	case s.dropped > 0:
		return folder, fmt.Errorf("%d more paths in it could not be read", s.dropped)
	}
	return folder, failure
}

func (u *Usage) readHeld(s *section, request UsageRequest) {
	if !u.Gaps.add("deleted_open", s.failure()) {
		return
	}
	var total int64
	for _, line := range s.lines {
		fields := strings.SplitN(strings.TrimSuffix(line, " (deleted)"), " ", 4)
		if len(fields) < 4 || !request.Visible(fields[3]) {
			continue
		}
		kib := whole(fields[0]) / 2
		total += kib
		u.DeletedOpen = append(u.DeletedOpen, Entry{
			Size: size(kib), Bytes: kib << 10, PID: int(whole(fields[2])), Path: fields[3],
		})
	}
	if total >= 1<<20 {
		u.Attention.warn("deleted files that are still open hold %s, which is freed when their processes close them", size(total))
	}
}
