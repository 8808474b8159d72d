package main_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"ssh-mcp/fixtures"
)

const soakDiskSize = 8 << 30

// soakDisk is a file system in memory that a fault can make full, by shrinking it to what it holds.
type soakDisk struct {
	t    *testing.T
	root string
	// changes is odd while the disk is full.
	changes atomic.Int64

	// mu is held for writing while the size changes.
	mu sync.RWMutex
	// slack is how many bytes a full disk still takes, so that some writes fail half way.
	slack int
}

func newSoakDisk(t *testing.T) *soakDisk {
	t.Helper()
	return &soakDisk{t: t, root: fixtures.SmallDisk(t, soakDiskSize)}
}

// folder makes a private folder on the disk.
func (d *soakDisk) folder(name string, uid int) string {
	path := filepath.Join(d.root, name)
	fixtures.Must(d.t, os.Mkdir(path, 0o700))
	fixtures.Must(d.t, os.Chown(path, uid, uid))
	return path
}

func (d *soakDisk) fill(random *rand.Rand) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changes.Add(1)
	d.slack = []int{0, 0, 8 << 10, 200 << 10}[random.IntN(4)]
	d.shrink()
}

func (d *soakDisk) free() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.grow()
	d.changes.Add(1)
}

// withRoom lets the test itself write to the disk, even while it is full.
func (d *soakDisk) withRoom(write func()) {
	d.mu.RLock()
	if d.changes.Load()%2 == 0 {
		defer d.mu.RUnlock()
		write()
		return
	}
	d.mu.RUnlock()

	d.mu.Lock()
	defer d.mu.Unlock()
	d.grow()
	write()
	if d.changes.Load()%2 == 1 {
		d.shrink()
	}
}

// watch returns a function that reports whether the disk has been full at any time since.
func (d *soakDisk) watch() (wasFull func() bool) {
	before := d.changes.Load()
	return func() bool { return before%2 == 1 || d.changes.Load() != before }
}

func (d *soakDisk) grow() {
	if !d.resize(soakDiskSize) {
		d.t.Errorf("%s cannot be given its room back", d.root)
	}
}

// shrink tries again whenever a writer has added to the disk between the measuring and the resizing.
func (d *soakDisk) shrink() {
	shrunk := fixtures.InTime(func() bool {
		var usage syscall.Statfs_t
		if syscall.Statfs(d.root, &usage) != nil {
			return false
		}
		// A size of 0 would mean no limit.
		return d.resize(max(1, int(usage.Blocks-usage.Bfree)*int(usage.Bsize)+d.slack))
	})
	if !shrunk {
		d.t.Errorf("%s cannot be made full", d.root)
	}
}

func (d *soakDisk) resize(size int) bool {
	return exec.Command("mount", "-o", fmt.Sprint("remount,size=", size), d.root).Run() == nil
}
