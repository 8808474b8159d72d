package openssh

import (
	"context"
	"errors"
	"strings"

	"ssh-mcp/openssh/internal/folders"
	"ssh-mcp/openssh/internal/sshlog"
)

// OpenTerminal is [Conn.Open] for a spec with a Terminal, and sees to it that closing the channel hangs
// the session up. dropbear does that only when the whole connection ends, so there it logs in by itself.
func (c *Conn) OpenTerminal(ctx context.Context, spec Spec) (*Channel, error) {
	if err := c.LogIn(ctx); err != nil {
		return nil, err
	}
	shared := c.Login()
	if shared.Socket == "" || shared.Borrowed || !strings.Contains(sshlog.Read(shared.Socket+folders.LogSuffix), "remote software version dropbear") {
		return c.Open(ctx, spec)
	}
	ch, err := c.entry.openAlone(ctx, spec)
	if failed, ok := errors.AsType[*Error](err); !ok || failed.MayStart || ctx.Err() != nil {
		return ch, err
	}
	// The master may be one that a person logged in.
	c.entry.Note("This host's dropbear will not hang the terminal up when it is closed, so end its program first.")
	return c.Open(ctx, spec)
}
