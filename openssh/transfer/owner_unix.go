//go:build unix

package transfer

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownership(info fs.FileInfo) (uid, gid int, device string) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return -1, -1, ""
	}
	if info.IsDir() {
		device = fmt.Sprint(stat.Dev)
	}
	return int(stat.Uid), int(stat.Gid), device
}

func versionOf(file *os.File) (version, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return version{size: stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano()}, err
}
