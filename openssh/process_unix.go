//go:build unix

package openssh

import (
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

const (
	canMultiplex       = true
	killLeavesExitCode = false
)

// flushSFTP is for Windows. Elsewhere sftp writes each line at once.
const flushSFTP = ""

// detach puts cmd in a session of its own: it cannot prompt on our terminal, a Ctrl-C meant for us
// does not reach it, and its whole group can be killed.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

func newPipe() (r, w *os.File, err error) { return os.Pipe() }

// startedBy is for Windows, where a process cannot become another.
func startedBy(int, int) bool { return false }

func environment() []string { return os.Environ() }

func isOwn(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

func isPrivate(info fs.FileInfo) bool { return isOwn(info) && info.Mode().Perm()&0o077 == 0 }

// KeyTooOpen reports whether ssh ignores the key at path for its permissions. It does not mind those
// of another user's file, such as a secret that is mounted in a container.
func KeyTooOpen(path string) bool {
	info, err := os.Stat(path)
	return err == nil && isOwn(info) && !isPrivate(info)
}

// become replaces this process with argv. It returns only on failure.
func become(argv, env []string) (int, error) {
	return 255, syscall.Exec(argv[0], argv, env)
}
