package transfer

import (
	"io/fs"
	"os"
	"time"
)

// ownership gives the -1 that os.Geteuid does here.
func ownership(fs.FileInfo) (uid, gid int, device string) { return -1, -1, "" }

// versionOf counts every file as just changed: Windows may put off a file's time until its writer closes it.
func versionOf(file *os.File) (version, error) {
	info, err := file.Stat()
	if err != nil {
		return version{}, err
	}
	return version{size: info.Size(), modified: info.ModTime().UnixNano(), changed: time.Now().UnixNano()}, nil
}
