package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

const (
	// minLargeFile is in KiB. walk.sh goes by a file's length, which for a sparse one says little.
	minLargeFile = 1 << 10
	// minCrowd is the fewest inodes for which a folder is named.
	minCrowd = 100
)

// Depths is what lies anywhere below a folder, on its own file system.
type Depths struct {
	LargestFiles []Entry `json:"largest_files" doc:"Of 1 MiB or more, at any depth"`
	Inodes       *int64  `json:"inodes"        doc:"Files and folders; each hard link counts"`
	MostInodes   []Crowd `json:"most_inodes"   doc:"The deepest folders that account for a tenth of them"`
	// DepthsPartial is apart from Folder.Partial because other programs take these figures, in their own time.
	DepthsPartial bool `json:"depths_partial" doc:"These three lack what was unreadable or not reached"`
}

// Crowd is a folder with the number of inodes in and below it.
type Crowd struct {
	Inodes int64  `json:"inodes"`
	Path   string `json:"path"`
}

// readDepths fills in folder.Depths. It adds no gap that only repeats why the folder's size is partial.
func (u *Usage) readDepths(folder *Folder, files, names *section, request UsageRequest) {
	below := strings.TrimSuffix(folder.Path, "/")
	for _, line := range files.lines {
		kib, name, _ := strings.Cut(line, "\t")
		if len(folder.LargestFiles) < request.Top && whole(kib) >= minLargeFile && strings.HasPrefix(name, below+"/") &&
			request.Visible(name) {
			folder.LargestFiles = append(folder.LargestFiles, newEntry(whole(kib), name))
		}
	}
	var crowds []Crowd
	for _, line := range names.lines {
		switch count, name, _ := strings.Cut(line, "\t"); {
		case whole(count) == 0:
		case name == "":
			folder.Inodes = new(whole(count))
		case request.Visible(below + name):
			crowds = append(crowds, Crowd{Inodes: whole(count), Path: below + name})
		}
	}
	if folder.Inodes != nil {
		crowds = deepestCrowds(append(crowds, Crowd{Inodes: *folder.Inodes, Path: folder.Path}), *folder.Inodes)
		folder.MostInodes = crowds[:min(len(crowds), request.Top)]
	}

	check := func(what string, s *section) {
		err := s.failure()
		switch {
		case err == nil:
			return
		case !s.ended && len(s.lines) > 0:
			err = fmt.Errorf("%w; the search is not complete", err)
		case s.status == noSuchPath:
			// A file has nothing below it.
			folder.DepthsPartial = folder.Partial
			return
		case s.ended && !s.absent() && folder.Partial:
			err = nil
		case s.ended && s.status == 1 && s.said() == "":
			err = errors.New("some of it changed meanwhile, or could not be read")
		}
		folder.DepthsPartial = true
		u.Gaps.add(what+" "+folder.Path, err)
	}
	check("largest files in", files)
	check("inodes in", names)
}

// deepestCrowds returns, largest first, the folders that hold a tenth of total besides what those below them that it
// returns hold. So a folder is not named only for being above the culprit, and a tree of many small ones is named once.
func deepestCrowds(folders []Crowd, total int64) []Crowd {
	slices.SortFunc(folders, func(a, b Crowd) int { return len(b.Path) - len(a.Path) })
	var named []Crowd
	explained := map[string]int64{}
	for _, folder := range folders {
		own := folder.Inodes - explained[folder.Path]
		if own*10 < total || own < minCrowd {
			continue
		}
		named = append(named, folder)
		for above := folder.Path; above != path.Dir(above); {
			above = path.Dir(above)
			explained[above] += own
		}
	}
	slices.SortFunc(named, func(a, b Crowd) int {
		return cmp.Or(cmp.Compare(b.Inodes, a.Inodes), cmp.Compare(a.Path, b.Path))
	})
	return named
}
