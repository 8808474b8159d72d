package pipe

import (
	"io"
	"sync"
)

// mostInPiece is OpenSSH's window, after which a fast link waits for a round trip anyway. Two pieces are in memory.
const mostInPiece = 2 << 20

// backlog gathers what is written while the host takes the piece before. A slow source so gets small pieces at once,
// and a fast one large pieces.
type backlog struct {
	// mu guards the rest, and changed tells of each change to it.
	mu      sync.Mutex
	changed sync.Cond
	data    []byte
	closed  bool
}

func newBacklog() *backlog {
	b := &backlog{}
	b.changed.L = &b.mu
	return b
}

// Write waits while a whole piece is waiting.
func (b *backlog) Write(p []byte) (written int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for written < len(p) {
		for len(b.data) == mostInPiece && !b.closed {
			b.changed.Wait()
		}
		if b.closed {
			return written, io.ErrClosedPipe
		}
		if b.data == nil {
			b.data = make([]byte, 0, mostInPiece)
		}
		n := min(len(p)-written, mostInPiece-len(b.data))
		b.data, written = append(b.data, p[written:written+n]...), written+n
		b.changed.Broadcast()
	}
	return written, nil
}

// take waits for data and returns all that there is, which is nothing only once the backlog is closed. It reuses the
// memory of sent, which is what it returned before.
func (b *backlog) take(sent []byte) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.data) == 0 && !b.closed {
		b.changed.Wait()
	}
	piece := b.data
	b.data = sent[:0]
	b.changed.Broadcast()
	return piece
}

// close fails later writes. What was written can still be taken.
func (b *backlog) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.changed.Broadcast()
}
