package tools

import (
	"context"
	"errors"
	"slices"

	"ssh-mcp/openssh"
	"ssh-mcp/openssh/run"
	"ssh-mcp/tools/policy"
)

// limits returns the call's sudo and timeout, which are zero for a tool that takes neither.
func (c *call) limits() limits {
	if in, ok := c.input.(interface{ callLimits() limits }); ok {
		return in.callLimits()
	}
	return limits{}
}

// connect returns the call's host, with the call's sudo and timeout as its defaults.
// The connection is released when the call ends.
func (c *call) connect(ctx context.Context) (*run.Host, error) {
	return c.connectTo(ctx, c.destination)
}

// connectTo is connect for a destination from [call.resolve]. A tool that visits many hosts releases
// each as it is done, to make room in the pool.
func (c *call) connectTo(ctx context.Context, d *destination) (*run.Host, error) {
	limits := c.limits()
	timeout := limits.Timeout.or(defaultTimeout)
	wait, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := c.lease(wait, d)
	if err != nil {
		return nil, err
	}
	note, err := conn.Config.CheckRemoteCommand()
	var host *run.Host
	if err == nil {
		host, err = c.attach(wait, d, conn)
	}
	if err == nil {
		c.note(note)
		host.Sudo, host.Timeout = limits.Sudo, timeout
		err = c.admitHost(ctx, d, host)
	}
	if err != nil {
		conn.Release()
		return nil, err
	}
	c.reached.Store(true)
	return host, nil
}

// attach logs in and learns what the host is like. It applies no policy.
func (c *call) attach(ctx context.Context, d *destination, conn *openssh.Conn) (*run.Host, error) {
	kept := !conn.Login().Since.IsZero()
	if err := conn.LogIn(ctx); err != nil {
		return nil, err
	}
	if !c.runsPlainCommands() {
		run.Recheck(conn)
	}
	host, err := run.Attach(ctx, conn, c.server.chosenWay(d, conn.Config))
	if errors.Is(err, run.ErrPasswordExpired) && kept {
		// The password may have been changed since that login, which is gone by now.
		if err = conn.LogIn(ctx); err == nil {
			host, err = run.Attach(ctx, conn, c.server.chosenWay(d, conn.Config))
		}
	}
	if err != nil {
		return nil, err
	}
	host.NoSpare = c.server.settings.OneCall
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hosts = append(c.hosts, host)
	return host, nil
}

// runsPlainCommands reports whether the call asks no more of a host than ssh's argument can carry.
func (c *call) runsPlainCommands() bool {
	switch in := c.input.(type) {
	case *execInput:
		return len(in.Env) == 0 && in.Cwd == "" && in.Shell == "" && !in.Sudo && !in.Detach
	case *multiExecInput:
		return len(in.Env) == 0 && in.Cwd == "" && !in.Sudo
	}
	return false
}

// lease returns a connection that has not logged in or run anything yet. Its notes go into the
// call's result, and it is released when the call ends.
func (c *call) lease(ctx context.Context, d *destination) (*openssh.Conn, error) {
	conn, err := c.server.ssh.Lease(ctx, d.ssh)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conns = append(c.conns, conn)
	return conn, nil
}

// chosenWay returns the way that the operator has set for a host under any of its names.
func (s *Server) chosenWay(d *destination, config *openssh.Config) run.Way {
	names := []string{d.name, d.ssh.Host, config.Get("hostname")}
	covers := func(patterns policy.HostPatterns) bool {
		return slices.ContainsFunc(names, patterns.Match) && !slices.ContainsFunc(names, patterns.Excludes)
	}
	switch {
	case covers(s.settings.VerbatimHosts):
		return run.Verbatim
	case covers(s.settings.VisibleHosts):
		return run.Visible
	}
	return ""
}
