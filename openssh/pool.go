package openssh

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// link is what this process knows of one connection key, across the masters that serve it.
type link struct {
	client  *Client
	folders *folders
	key     string
	config  *Config
	// turnstile lets one caller at a time try a server that has been refusing channels.
	turnstile chan struct{}
	// freed is signalled when one of this process's channels ends.
	freed    chan struct{}
	channels atomic.Int64

	// Guarded by the pool's lock.
	leases   int
	lastUsed time.Time

	// sparesMu is held while a spare's ssh starts. It is taken before mu, never after.
	sparesMu sync.Mutex
	spares   []*spare

	mu        sync.Mutex
	master    *master
	attempt   *attempt
	burst     *burst
	notes     []string
	doubted   bool
	refusedAt time.Time
	// shunned is a master of the user's own that stopped answering, or that they asked us to leave.
	shunned *master

	// attached and learnt hold the values of [Attached] and [Learnt], by type.
	attached, learnt sync.Map
}

// pool bounds the links that this process holds.
type pool struct {
	mu       sync.Mutex
	links    map[string]*link
	released chan struct{}
}

// Conn is a lease on a connection. While it is held, the pool keeps its place.
type Conn struct {
	// Config is that of the target that this lease was asked for.
	Config *Config

	link    *link
	release sync.Once
}

// LogIn makes sure of a master, unless each channel logs in by itself. A login that outlasts ctx
// goes on, for the next call.
func (c *Conn) LogIn(ctx context.Context) error {
	if !c.Multiplexed() {
		return nil
	}
	_, err := c.link.ensureMaster(ctx)
	return err
}

// Lease returns a connection to t, waiting while the pool is full. It does not log in:
// [Conn.LogIn] or the first channel does.
func (c *Client) Lease(ctx context.Context, t Target) (*Conn, error) {
	config, err := c.Resolve(ctx, t)
	if err != nil {
		return nil, err
	}
	folders, err := c.folders()
	if err != nil {
		return nil, err
	}
	secret, err := folders.secret()
	if err != nil {
		return nil, err
	}
	key := c.connectionKey(secret, config)
	for {
		link, evicted, released := c.pool.lease(key, c.options.PoolSize, func() *link {
			return &link{client: c, folders: folders, key: key, config: config, turnstile: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
		})
		if evicted != nil {
			c.spawn(evicted.retireCurrent)
		}
		if link != nil {
			return &Conn{Config: config, link: link}, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			state := fmt.Sprintf("all %d connections of the pool were in use", c.options.PoolSize)
			return nil, waitEnded(ctx, t, CauseBusy, state, "Try again, raise timeout, or raise SSH_MCP_MAX_POOL_SIZE.")
		}
	}
}

// lease returns the link for key, and the idle one that made room for it, if any.
// When every link is in use it returns a channel that closes once one is not.
func (p *pool) lease(key string, size int, create func() *link) (leased, evicted *link, released <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links == nil {
		p.links, p.released = map[string]*link{}, make(chan struct{})
	}
	leased = p.links[key]
	if leased == nil {
		if len(p.links) >= size {
			for _, link := range p.links {
				if link.leases == 0 && (evicted == nil || link.lastUsed.Before(evicted.lastUsed)) {
					evicted = link
				}
			}
			if evicted == nil {
				return nil, nil, p.released
			}
			delete(p.links, evicted.key)
		}
		leased = create()
		p.links[key] = leased
	}
	leased.leases++
	return leased, evicted, nil
}

func (p *pool) all() []*link {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.links))
}

// Release ends the lease. Channels that are open stay open. A second call does nothing.
func (c *Conn) Release() {
	c.release.Do(func() {
		p := &c.link.client.pool
		p.mu.Lock()
		defer p.mu.Unlock()
		c.link.leases--
		c.link.lastUsed = time.Now()
		if c.link.leases == 0 {
			close(p.released)
			p.released = make(chan struct{})
		}
	})
}

// Client returns the client that lent the connection.
func (c *Conn) Client() *Client { return c.link.client }

// Multiplexed reports whether channels share one login.
func (c *Conn) Multiplexed() bool { return c.link.folders.control != "" }

// Attached returns the one value of type T that lives as long as the connection's place in the pool.
// Packages above this one keep there what calls under way share, such as locks.
func Attached[T any](c *Conn) *T { return valueIn[T](&c.link.attached) }

// Learnt is [Attached] for what is known of the host. [Conn.Retire] and [Client.Forget] drop it.
func Learnt[T any](c *Conn) *T { return valueIn[T](&c.link.learnt) }

func valueIn[T any](values *sync.Map) *T {
	value, ok := values.Load((*T)(nil))
	if !ok {
		value, _ = values.LoadOrStore((*T)(nil), new(T))
	}
	typed, _ := value.(*T)
	return typed
}

// TakeNotes returns what the user should be told about the connection, such as a host key that
// was accepted. Each note is returned once.
func (c *Conn) TakeNotes() []string {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	notes := c.link.notes
	c.link.notes = nil
	return notes
}

func (l *link) note(notes ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, note := range notes {
		if !slices.Contains(l.notes, note) {
			l.notes = append(l.notes, note)
		}
	}
}
