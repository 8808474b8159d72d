// Package sessions manages the limited number of sessions that a server gives one connection: a [Queue] for when it has
// none free, and [Spares] that are opened ahead of need. It knows nothing of ssh.
package sessions

import (
	"context"
	"sync"
	"time"
)

// crowdedFor is how long after a refusal callers go one at a time.
const crowdedFor = 2 * time.Second

// Queue is the line for a server that is at its MaxSessions. Only the head of the line keeps asking, so a long line
// costs the server no more than a short one.
type Queue struct {
	// head holds a token while some caller is at the head.
	head  chan struct{}
	freed chan struct{}

	// mu guards refusedAt.
	mu        sync.Mutex
	refusedAt time.Time
}

// NewQueue returns an empty queue.
func NewQueue() *Queue { return &Queue{head: make(chan struct{}, 1), freed: make(chan struct{}, 1)} }

// Refused records that the server has refused a session.
func (q *Queue) Refused() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.refusedAt = time.Now()
}

// Freed records that one of this process's sessions has ended.
func (q *Queue) Freed() {
	select {
	case q.freed <- struct{}{}:
	default:
	}
}

// Crowded reports whether the server has just refused a session, which also shows that it was alive a moment ago.
func (q *Queue) Crowded() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return time.Since(q.refusedAt) < crowdedFor
}

// Caller is one caller's state in a queue. It must leave.
type Caller struct {
	queue  *Queue
	atHead bool
	pause  time.Duration
}

// NewCaller returns a caller who is not in line yet.
func (q *Queue) NewCaller() *Caller { return &Caller{queue: q} }

// AwaitTurn returns when the caller may ask for a session: at once, unless the server is crowded.
func (c *Caller) AwaitTurn(ctx context.Context) error {
	if c.atHead || !c.queue.Crowded() {
		return nil
	}
	select {
	case c.queue.head <- struct{}{}:
		c.atHead = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pause waits after a refusal until it is worth asking again.
func (c *Caller) Pause(ctx context.Context) error {
	// Another process's session ends unseen, and the server frees a closed one a little late.
	c.pause = min(max(2*c.pause, 10*time.Millisecond), 500*time.Millisecond)
	select {
	case <-c.queue.freed:
		c.pause = 0
	case <-time.After(c.pause):
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// Leave gives the head of the line to the next caller.
func (c *Caller) Leave() {
	if c.atHead {
		<-c.queue.head
	}
}
