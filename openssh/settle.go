package openssh

import (
	"context"
	"time"

	"ssh-mcp/openssh/internal/local"
)

// settledAfter is the age at which a channel has most likely settled by itself.
const settledAfter = time.Second

// Settle waits until the server has read the channel's command. From then on, either the channel is sound or nothing
// written to it reaches the host. That costs a round trip, so an old channel is let through with certain unset.
//
// It is for dropbear up to 2022.83, which closes a new channel if another's command ends just then, and yet runs its
// command on the input that is in flight, with the output lost.
func (ch *Channel) Settle(ctx context.Context) (certain bool, err error) {
	if ch.master == nil || local.IsOlder(ch.logPath, settledAfter) {
		return false, nil
	}
	// The server answers in order, and starts no process for a subsystem that it lacks.
	spec := Spec{Command: "ssh-mcp-ping"}
	ping, err := ch.entry.startOn(ch.master, spec, "-s")
	if err != nil {
		return false, err
	}
	defer ping.Close()
	if verdict := ch.entry.awaitVerdict(ctx, ping, spec); verdict != accepted && verdict != refused {
		return false, &Error{Cause: CauseLinkLost, Host: ch.entry.host(), Problem: "the host did not answer", Next: "Call again."}
	}
	return true, nil
}
