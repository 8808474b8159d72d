package openssh

import (
	"cmp"
	"sync"

	"github.com/gofrs/flock"

	"ssh-mcp/openssh/internal/folders"
)

// masterSlot holds the master that serves a pool entry, or the login that is to give it one.
type masterSlot struct {
	// mu guards all.
	mu      sync.Mutex
	current *master
	attempt *attempt
	// missedLastReply is set while the host has failed to answer, and has not answered since.
	missedLastReply bool
	// skipUserMaster is a master of the user's own that stopped answering, or that they asked us to leave.
	skipUserMaster *master
}

// find returns the master that is already there: the one in use, another process's at socket, or the user's own at
// userSocket, which may be empty.
func (s *masterSlot) find(socket, userSocket string) *master {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && s.current.inPlace() && !s.current.tooOld() {
		return s.current
	}
	s.current, s.missedLastReply = nil, false
	skipped := s.skipUserMaster != nil && s.skipUserMaster.inPlace()
	if own := findMaster(socket); own != nil && !own.tooOld() && loginSettled(socket) {
		s.current = own
	} else if userSocket != "" && !skipped {
		s.current = findMaster(userSocket)
		if s.current != nil {
			s.current.borrowed = true
		}
	}
	return s.current
}

// state returns the master in use, which may be nil, without looking for one.
func (s *masterSlot) state() (m *master, missedLastReply bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current, s.missedLastReply
}

func (s *masterSlot) setMissedReply(missed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.missedLastReply = missed
}

// forget makes the next call look for a master afresh.
func (s *masterSlot) forget(m *master) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == m {
		s.current = nil
	}
}

// skip keeps a master of the user's own from being borrowed again.
func (s *masterSlot) skip(m *master) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.skipUserMaster = m
}

// join returns the attempt that is under way. If there is none, fresh becomes that.
func (s *masterSlot) join(fresh *attempt) *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempt = cmp.Or(s.attempt, fresh)
	return s.attempt
}

// finish ends the attempt that is under way, and takes its master.
func (s *masterSlot) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.attempt.done)
	s.current, s.attempt, s.missedLastReply = s.attempt.master, nil, false
}

// loginSettled reports whether no process is still looking at the login behind socket.
func loginSettled(socket string) bool {
	lock := flock.New(socket + folders.LockSuffix)
	defer func() { _ = lock.Close() }()
	free, _ := lock.TryRLock()
	return free
}
