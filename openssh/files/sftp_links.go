package files

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"ssh-mcp/openssh/run"
)

// Located is a caller's path, and where it leads.
type Located struct {
	Absolute string
	// Real is empty where the host cannot tell.
	Real string
}

// LocateBySFTP resolves paths and their links on a host that runs no scripts. They need not exist.
// It makes no change, and uses no sudo.
func LocateBySFTP(ctx context.Context, host *run.Host, paths []string) ([]Located, error) {
	f := &sftpFS{access: newAccess(host, Options{SFTP: true}), why: lackForScripts(host)}
	defer f.Close()
	located := make([]Located, len(paths))
	for i, name := range paths {
		var err error
		if located[i].Absolute, err = f.Abs(ctx, name); err != nil {
			return nil, err
		}
		if located[i].Real, err = f.follow(ctx, located[i].Absolute); err != nil {
			return nil, err
		}
	}
	return located, nil
}

// follow resolves the longest start of name that the server can, and appends the rest.
func (f *sftpFS) follow(ctx context.Context, name string) (string, error) {
	for rest := ""; ; {
		replies, err := f.run(ctx, "cd "+quote(name))
		if err != nil {
			return "", err
		}
		if actual := resolved(name, replies[0]); actual != "" {
			return path.Join(actual, rest), nil
		}
		folder, base := path.Split(strings.TrimRight(name, "/"))
		// To Windows a backslash separates too. Once the missing folder is made, a .. could lead anywhere.
		if !errors.Is(replies[0].err, fs.ErrNotExist) || folder == "" || base == ".." || strings.Contains(base, `\`) {
			return "", nil
		}
		// A link to nowhere fails as a missing name does. Only its folder's listing tells them apart.
		siblings, err := f.children(ctx, folder)
		if WasCut(err) {
			return "", err
		}
		for _, sibling := range siblings {
			if sibling.Name == base {
				return "", nil
			}
		}
		name, rest = folder, path.Join(base, rest)
	}
}
