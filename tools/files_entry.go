package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"ssh-mcp/openssh/files"
)

var statTool = define(spec[statInput, *statResult]{
	about: about{
		name: "ssh_stat", title: "Describe a remote file", effect: reads,
		description: "Type, size, mode, owner and times of a remote path. A link is not followed.",
	},
	handle: statFile,
})

var mkdirTool = define(spec[mkdirInput, document]{
	about: about{
		name: "ssh_mkdir", title: "Make a remote directory", effect: writes, idempotent: true,
		description: "Make a remote directory; with recursive, as mkdir -p.",
	},
	handle: makeDirectory,
})

var deleteTool = define(spec[pathInput, document]{
	about: about{
		name: "ssh_delete", title: "Delete a remote file", effect: destroys, idempotent: true,
		description: "Delete a remote file, a link itself or an empty directory. Never recursive.",
	},
	handle: deleteFile,
})

type pathInput struct {
	access
	Path string `json:"path" role:"remote-path" required:"true"`
}

func (in *pathInput) validate() error { return needPath("path", in.Path) }

type statInput struct {
	pathInput
	Checksum bool `json:"checksum" doc:"Add sha256"`
}

type mkdirInput struct {
	pathInput
	Recursive bool `json:"recursive" doc:"Make parents too"`
}

// attributes are what listings and ssh_stat both tell of an entry.
type attributes struct {
	Type   files.Kind `json:"type" enum:"file,dir,symlink,other"`
	Size   int64      `json:"size"`
	Mode   string     `json:"mode" doc:"Octal"`
	Owner  string     `json:"owner"`
	Group  string     `json:"group"`
	Mtime  int64      `json:"mtime" doc:"Seconds since 1970"`
	Target *string    `json:"target"`

	MtimePrecision string `json:"mtime_precision,omitempty" enum:"minute,day" doc:"What mtime is rounded down to, where the rest is unknown"`
}

func attributesOf(e files.Entry) attributes {
	a := attributes{Type: e.Kind, Size: e.Size, Mode: fmt.Sprintf("%03o", e.Mode), Owner: e.Owner, Group: e.Group, Mtime: e.Modified.Unix()}
	if e.Target != "" {
		a.Target = &e.Target
	}
	if e.Precision > time.Minute {
		a.MtimePrecision = "day"
	} else if e.Precision > 0 {
		a.MtimePrecision = "minute"
	}
	return a
}

// modified shows as much of the time as is known.
func (a attributes) modified() string {
	layout := time.RFC3339
	switch a.MtimePrecision {
	case "day":
		layout = time.DateOnly
	case "minute":
		layout = "2006-01-02T15:04Z"
	}
	return time.Unix(a.Mtime, 0).UTC().Format(layout)
}

type statResult struct {
	record
	Path string `json:"path"`
	attributes
	UID    *int   `json:"uid"`
	GID    *int   `json:"gid"`
	Atime  *int64 `json:"atime"`
	SHA256 string `json:"sha256,omitempty"`
}

func (r *statResult) text() string {
	id := func(number *int) string {
		if number == nil {
			return "unknown"
		}
		return strconv.Itoa(*number)
	}
	accessed := "unknown"
	if r.Atime != nil {
		accessed = time.Unix(*r.Atime, 0).UTC().Format(time.RFC3339)
	}
	lines := []string{
		"path: " + files.Shown(r.Path), "type: " + string(r.Type), fmt.Sprint("size: ", r.Size), "mode: " + r.Mode,
		fmt.Sprintf("owner: %s (uid %s)", r.Owner, id(r.UID)), fmt.Sprintf("group: %s (gid %s)", r.Group, id(r.GID)),
		"mtime: " + r.modified(), "atime: " + accessed,
	}
	if r.Target != nil {
		lines = append(lines, "target: "+files.Shown(*r.Target))
	}
	if r.SHA256 != "" {
		lines = append(lines, "sha256: "+r.SHA256)
	}
	return strings.Join(lines, "\n")
}

func statFile(ctx context.Context, c *call, in *statInput) (*statResult, error) {
	result := &statResult{Path: in.Path}
	remote, err := c.openFiles(ctx, false, &result.Path)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	e, err := remote.Stat(ctx, result.Path)
	if err != nil {
		return nil, files.At(result.Path, err)
	}
	result.attributes = attributesOf(e)
	if e.UID >= 0 && e.GID >= 0 {
		result.UID, result.GID = &e.UID, &e.GID
	}
	if !e.Accessed.IsZero() {
		result.Atime = new(e.Accessed.Unix())
	}
	if in.Checksum {
		if result.SHA256, err = remote.Sum(ctx, result.Path, files.Whole); err != nil {
			c.note("There is no sha256: " + err.Error() + ".")
		} else if result.SHA256 == "" {
			c.note("There is no sha256: " + remote.WhyNoSum() + ".")
		}
	}
	return result, nil
}

func makeDirectory(ctx context.Context, c *call, in *mkdirInput) (document, error) {
	path := in.Path
	remote, err := c.openFiles(ctx, false, &path)
	if err != nil {
		return "", err
	}
	defer remote.Close()
	switch err := remote.Mkdir(ctx, path, in.Recursive); {
	case errors.Is(err, fs.ErrNotExist) && !in.Recursive:
		return "", files.At(path, errors.New("its parent does not exist; recursive: true makes that too"))
	case err != nil:
		return "", files.At(path, err)
	case in.Recursive:
		return document("The directory " + files.Shown(path) + " now exists."), nil
	}
	return document("Made the directory " + files.Shown(path) + "."), nil
}

func deleteFile(ctx context.Context, c *call, in *pathInput) (document, error) {
	path := in.Path
	remote, err := c.openFiles(ctx, false, &path)
	if err != nil {
		return "", err
	}
	defer remote.Close()
	// With a slash at its end, a link's name would mean the directory that it leads to.
	path = cmp.Or(strings.TrimRight(path, "/"), "/")
	kind, err := remote.Delete(ctx, path)
	if errors.Is(err, files.ErrNotEmpty) {
		err = fmt.Errorf("%w, and ssh_delete is never recursive. Delete what is in it first, or use ssh_exec", err)
	}
	if err != nil {
		return "", files.At(path, err)
	}
	return document(fmt.Sprintf("Deleted %s (%s).", files.Shown(path), kind)), nil
}
