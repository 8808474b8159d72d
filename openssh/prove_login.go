package openssh

import (
	"context"

	"ssh-mcp/openssh/internal/folders"
	"ssh-mcp/openssh/internal/local"
	"ssh-mcp/openssh/internal/sshlog"
)

// Proof is what [Conn.Prove] found.
type Proof struct {
	// Reused is set when a master was there already. That shows nothing of the network.
	Reused bool
	// Key is the key that a new login's server accepted, if it was a key.
	Key string
	// MayForce is set without masters, where [Login] tells nothing, if the key has a forced command or the log
	// did not show that it has none.
	MayForce bool
}

// Prove logs in unless a master is running, and runs nothing on the host.
func (c *Conn) Prove(ctx context.Context) (Proof, error) {
	e := c.entry
	if c.Multiplexed() {
		if m := e.currentMaster(); m != nil && local.Listens(m.socket) {
			return Proof{Reused: true}, nil
		} else if m != nil {
			e.masters.forget(m)
		}
		err := c.LogIn(ctx)
		return Proof{Key: sshlog.AcceptedKey(sshlog.Read(e.Socket + folders.LogSuffix))}, err
	}
	ssh, err := e.client.logins.Begin(ctx, e.Connection, "")
	if err != nil {
		return Proof{}, err
	}
	evidence, reached, err := ssh.Try(ctx, sshlog.LoggedIn)
	if err != nil {
		return Proof{}, err
	}
	if !reached {
		return Proof{}, ssh.Failed(ctx, evidence)
	}
	e.Note(evidence.HostKeyNotes()...)
	return Proof{Key: sshlog.AcceptedKey(evidence.Log), MayForce: sshlog.MayBeForced(evidence.Log)}, nil
}
