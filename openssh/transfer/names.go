package transfer

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"ssh-mcp/openssh/files"
)

func errHostile(name string) error {
	return fmt.Errorf("the listing names %q, which is not a place within the directory, so nothing was changed", name)
}

// isPlain reports whether a name with forward slashes stays within its tree.
func isPlain(name string) bool {
	if name == "." {
		return true
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || strings.Contains(part, "\x00") {
			return false
		}
	}
	return true
}

// checkLocalName refuses a plain name from a host that this machine would take for another place or a device.
func checkLocalName(name string) error {
	if runtime.GOOS == "windows" && (!suitsWindows(name) || !filepath.IsLocal(name)) {
		return fmt.Errorf("no file on Windows can have the name %s", files.Shown(name))
	}
	return nil
}

// suitsWindows judges the characters of a name. Windows drops dots and spaces from the end of each part, separates
// at a backslash, and takes what follows a colon for a stream of another file.
func suitsWindows(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if name != "." && strings.TrimRight(part, ". ") != part {
			return false
		}
	}
	return !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune(`\:<>"|?*`, r) })
}
