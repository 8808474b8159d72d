package inspect

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A file system is a warning, and then critical, when it is this full of data or of inodes.
const (
	diskWarning  = 70
	diskCritical = 90
)

// Filesystem is a row of df.
type Filesystem struct {
	Filesystem string `json:"filesystem"`
	Type       string `json:"type"`
	Size       string `json:"size"`
	Used       string `json:"used"`
	Avail      string `json:"avail"`
	Pct        int    `json:"pct"`
	InodesPct  *int   `json:"inodes_pct"`
	Mount      string `json:"mount"`

	// fellReadOnly is set for a read-only root that is set to become so on errors.
	fellReadOnly bool
}

func (f Filesystem) inMemory() bool { return f.Type == "tmpfs" && f.Mount != "/" }

func (f Filesystem) fullness() int {
	if f.InodesPct == nil {
		return f.Pct
	}
	return max(f.Pct, *f.InodesPct)
}

type dfRow struct {
	device, mount      string
	total, used, avail int64
	pct                int
}

// parseDF reads df -P. A device or a mount point may hold spaces, and a long device may have a line to itself.
func parseDF(lines []string) []dfRow {
	form := regexp.MustCompile(`^(.*?)\s+(\d+)\s+(\d+)\s+(-?\d+)\s+(\d{1,4})%\s+(/.*)$`)
	var rows []dfRow
	for i, line := range lines {
		match := form.FindStringSubmatch(line)
		if match == nil || whole(match[2]) == 0 {
			continue
		}
		if match[1] == "" && i > 0 {
			match[1] = strings.TrimSpace(lines[i-1])
		}
		rows = append(rows, dfRow{
			device: match[1], total: whole(match[2]), used: whole(match[3]), avail: whole(match[4]),
			pct: int(whole(match[5])), mount: match[6],
		})
	}
	return rows
}

type mount struct {
	section, kind, state string
}

// parseDisks returns the file systems, fullest first, each under the shortest of its mount points. One in memory
// is listed only once it is filling up.
func parseDisks(r reading, gaps *Gaps) ([]Filesystem, error) {
	mounts, served, shortest := map[string]mount{}, []string{}, map[string]string{}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for _, line := range r.section("mounts").lines {
		if fields := strings.SplitN(line, " ", 5); len(fields) == 5 {
			device, place := unescape.Replace(fields[3]), unescape.Replace(fields[4])
			if known := shortest[device]; strings.HasPrefix(device, "/dev/") &&
				(known == "" || len(place) < len(known)) {
				shortest[device] = place
			}
			mounts[place] = mount{section: fields[0], kind: fields[1], state: fields[2]}
			if fields[0] != "disks" {
				served = append(served, place)
			}
		}
	}
	local := r.section("disks")
	found := parseFreeSpace(local, mounts)
	failure := local.failure()
	if failure == nil && len(found) == 0 {
		failure = errors.New(cmp.Or(local.said(), errUnknownForm.Error()))
	}
	if failure == nil && local.said() != "" {
		gaps.add("some local file systems", errors.New(local.said()))
	}
	for i, place := range served {
		s := r.section(mounts[place].section)
		found = append(found, parseFreeSpace(s, mounts)...)
		switch what := "file system " + place; {
		case i == 32:
			gaps.add(what+" and those after it", errors.New("only 32 network and FUSE mounts are measured"))
		case i < 32 && gaps.add(what, s.failure()) && s.said() != "":
			gaps.add(what, errors.New(s.said()))
		}
	}

	// toybox's df names a device by its last mount, whichever path it was asked about.
	for i, f := range found {
		if place := shortest[f.Filesystem]; place != "" &&
			!slices.ContainsFunc(found, func(f Filesystem) bool { return f.Mount == place }) {
			found[i].Mount = place
		}
	}
	slices.SortStableFunc(found, func(a, b Filesystem) int {
		return cmp.Or(b.fullness()-a.fullness(), len(a.Mount)-len(b.Mount))
	})
	seen := map[[3]string]bool{}
	return slices.DeleteFunc(found, func(f Filesystem) bool {
		// A device that is a path is the same wherever it is bound. Any two mounts may be called tmpfs.
		key := [3]string{f.Filesystem, f.Size, f.Mount}
		if strings.Contains(f.Filesystem, "/") {
			key[2] = ""
		}
		repeated := seen[key]
		seen[key] = true
		return repeated || f.Filesystem == "devfs" || (f.inMemory() && f.fullness() < diskWarning)
	}), failure
}

func parseFreeSpace(s *section, mounts map[string]mount) []Filesystem {
	blocks, inodes := s.lines, map[string]*int{}
	if at := slices.Index(s.lines, "inodes"); at >= 0 {
		blocks = s.lines[:at]
		for _, row := range parseDF(s.lines[at:]) {
			inodes[row.mount] = &row.pct
		}
		// The df of FreeBSD and macOS puts the inodes after the blocks, in the same row.
		both := regexp.MustCompile(`\d%\s+\d+\s+\d+\s+(\d{1,3})%\s+(/.*)$`)
		for _, line := range s.lines[at:] {
			if match := both.FindStringSubmatch(line); match != nil {
				inodes[match[2]] = new(int(whole(match[1])))
			}
		}
	}
	var found []Filesystem
	for _, row := range parseDF(blocks) {
		found = append(found, Filesystem{
			Filesystem: row.device, Type: cmp.Or(mounts[row.mount].kind, "unknown"), Mount: row.mount,
			Size: size(row.total), Used: size(row.used), Avail: size(row.avail), Pct: row.pct,
			InodesPct:    inodes[row.mount],
			fellReadOnly: row.mount == "/" && mounts["/"].state == "read-only",
		})
	}
	return found
}

// judgeDisks returns the file systems that are in order.
func (f *Findings) judgeDisks(disks []Filesystem) (fine []Filesystem) {
	for _, d := range disks {
		flagged := f.grade(d.Pct, diskWarning, diskCritical, "%s is %d%% full, with %s left", d.Mount, d.Pct, d.Avail)
		if d.InodesPct != nil {
			flagged = f.grade(*d.InodesPct, diskWarning, diskCritical, "%s has used %d%% of its inodes", d.Mount,
				*d.InodesPct) || flagged
		}
		if d.fellReadOnly {
			f.warn("%s is mounted read-only, which it is set to become after a disk error", d.Mount)
		} else if !flagged {
			fine = append(fine, d)
		}
	}
	return fine
}
