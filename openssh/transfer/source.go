package transfer

import (
	"errors"
	"hash/maphash"
	"io"
	"os"
	"time"

	"ssh-mcp/openssh/files"
)

// errRewritten is the failure of a source that changed while it was read, other than by growing.
var errRewritten = errors.New("the source was rewritten while it was read, so nothing was replaced. " +
	"Try again, or copy a snapshot of it")

// coarsestTick is how far a file's times can lag behind a write to it, as on FAT.
const coarsestTick = 2 * time.Second

// sourceFile is a local file that is being uploaded. Equal sums prove only that the host has what was read,
// so it also keeps what it takes to tell that all of that was in the file at one time.
// One goroutine at a time may use it.
type sourceFile struct {
	file   *os.File
	opened version
	// recent is set if a write could leave the file's times as they were at opened.
	recent bool
	reads  []fingerprint
}

// version differs after a write to a file, unless that came within a tick of the one before.
type version struct {
	size int64
	// changed is the time that no program can set back, where the system has one. Both are in Unix nanoseconds.
	modified, changed int64
}

// fingerprint stands for the bytes that one read returned.
type fingerprint struct {
	offset, length int64
	sum            uint64
}

var fingerprintSeed = maphash.MakeSeed()

func openSource(name string) (*sourceFile, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	s := &sourceFile{file: file}
	if s.opened, err = versionOf(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s.recent = time.Since(time.Unix(0, s.opened.changed)) < coarsestTick
	return s, nil
}

func (s *sourceFile) close() { _ = s.file.Close() }

func (s *sourceFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(p, offset)
	s.reads = append(s.reads, fingerprint{offset, int64(n), maphash.Bytes(fingerprintSeed, p[:n])})
	return n, err
}

// check fails unless the file still holds all that was read from it. It may have grown.
func (s *sourceFile) check() error {
	now, err := versionOf(s.file)
	if err != nil || (now == s.opened && !s.recent) {
		return err
	}
	var hash maphash.Hash
	for _, read := range s.reads {
		hash.SetSeed(fingerprintSeed)
		if _, err := files.Copy(&hash, io.NewSectionReader(s.file, read.offset, read.length)); err != nil {
			return err
		}
		if hash.Sum64() != read.sum {
			return errRewritten
		}
	}
	return nil
}

// isLongerThan reports whether the file has more than size bytes at this moment.
func (s *sourceFile) isLongerThan(size int64) bool {
	now, err := versionOf(s.file)
	return err == nil && now.size > size
}

// grewNote tells of sources that are longer than their copies, as a log is, or a file that is still being written.
func grewNote(names ...string) string {
	return "Grew during the transfer, so the copy lacks the end: " + some(names) + "."
}
