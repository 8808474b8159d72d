// Package spool holds output that is too long to show, in bounded memory and on bounded disk.
package spool

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

const (
	// MaxOutput is how much of one command's output is stored.
	MaxOutput = 256 << 20
	maxTotal  = 1 << 30
	// maxKept bounds the open files.
	maxKept = 256
)

// Spool keeps outputs by id, and drops the oldest to make room.
type Spool struct {
	dir func() (string, error)
	// edge is how much of each end of a stream stays in memory.
	edge int

	mu    sync.Mutex
	kept  []*Output
	total int64
}

// New returns a spool whose files go in the private folder that dir gives, and whose streams can be
// clipped to at most edge bytes.
func New(dir func() (string, error), edge int) *Spool {
	return &Spool{dir: dir, edge: edge}
}

// Output is the two streams of one command. It must be discarded, also when it is kept.
type Output struct {
	Stdout, Stderr *Stream

	spool *Spool
	// Guarded by the spool's lock.
	id      string
	stored  int64
	dropped bool
}

// Open returns an empty output. It costs no file until it outgrows memory or is kept.
func (s *Spool) Open() *Output {
	o := &Output{spool: s}
	o.Stdout, o.Stderr = &Stream{output: o}, &Stream{output: o}
	return o
}

// Keep stores text as the stdout of a new output, and returns its id.
func (s *Spool) Keep(text string) string {
	o := s.Open()
	_, _ = o.Stdout.Write([]byte(text))
	defer o.Discard()
	return o.Keep()
}

// Keep makes the output readable by the id that it returns. It may still be written to.
func (o *Output) Keep() string {
	s := o.spool
	s.mu.Lock()
	var oldest *Output
	if o.id == "" {
		o.id = "out-" + strings.ToLower(rand.Text()[:8])
		if s.kept = append(s.kept, o); len(s.kept) > maxKept {
			oldest = s.kept[0]
			s.drop(oldest)
		}
	}
	id := o.id
	s.mu.Unlock()
	oldest.close()
	return id
}

// IsKept reports whether [Output.Keep] has been called.
func (o *Output) IsKept() bool {
	o.spool.mu.Lock()
	defer o.spool.mu.Unlock()
	return o.id != ""
}

// Discard frees an output that was not kept. One that was stays readable, but can no longer be clipped.
func (o *Output) Discard() {
	s := o.spool
	s.mu.Lock()
	kept := o.id != ""
	if !kept {
		s.drop(o)
	}
	s.mu.Unlock()
	if kept {
		o.Stdout.forgetTail()
		o.Stderr.forgetTail()
	} else {
		o.close()
	}
}

// Find returns a kept output.
func (s *Spool) Find(id string) (*Output, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.IndexFunc(s.kept, func(o *Output) bool { return o.id == id }); at >= 0 {
		return s.kept[at], nil
	}
	return nil, fmt.Errorf("output id %q is unknown. Outputs end with the server, and the oldest are dropped past 1 GiB or %d outputs", id, maxKept)
}

// drop needs the spool's lock. The caller closes o once it holds no lock.
func (s *Spool) drop(o *Output) {
	s.kept = slices.DeleteFunc(s.kept, func(other *Output) bool { return other == o })
	s.total -= o.stored
	o.stored, o.dropped = 0, true
}

func (o *Output) close() {
	if o != nil {
		o.Stdout.close()
		o.Stderr.close()
	}
}

// reserve returns how many of n more bytes o may store, and the outputs that were dropped for them.
func (o *Output) reserve(n int) (granted int, evicted []*Output) {
	s := o.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.dropped {
		return 0, nil
	}
	want := min(int64(n), MaxOutput-o.stored)
	for s.total+want > maxTotal {
		at := slices.IndexFunc(s.kept, func(old *Output) bool { return old != o })
		if at < 0 {
			break
		}
		evicted = append(evicted, s.kept[at])
		s.drop(s.kept[at])
	}
	want = min(want, maxTotal-s.total)
	o.stored += want
	s.total += want
	return int(want), evicted
}

// createFile returns a file that has no name where the system allows that, so that not even a
// SIGKILL leaves output behind.
func (s *Spool) createFile() (*os.File, error) {
	dir, err := s.dir()
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "output")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	return file, nil
}
