package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"ssh-mcp/openssh"
)

// checkSocket connects to the target once. A host that refuses only hangs up, and it answers in order, so its verdict
// has come once it has answered another request.
func (t *Tunnel) checkSocket(ctx context.Context) (doubt string, err error) {
	if t.socket, err = t.conn.ForwardSocket(t.Socket); err != nil {
		return "", err
	}
	far, err := t.socket.Dial(ctx)
	if err != nil {
		return "", err
	}
	defer far.Close()
	if channel, err := t.conn.Open(ctx, openssh.Spec{Forward: nowhere}); err == nil {
		channel.Close()
	}
	_ = far.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if _, err := far.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
		return "The tunnel is open, but just now the host hung up on " + t.Socket + ". Nothing may listen there, the " +
			"login's user may not be allowed to connect, or sshd may forbid it (AllowStreamLocalForwarding).", nil
	}
	return "", nil
}

func (t *Tunnel) serveSocket(ctx context.Context, client net.Conn) {
	if t.awaitsLogin() {
		return
	}
	wait, cancel := context.WithTimeout(ctx, dialPatience)
	far, err := t.socket.Dial(wait)
	cancel()
	if t.recordDial(err); err == nil {
		join(ctx, client, farEnd{
			Reader: far, Writer: far, halfOpen: true,
			closeWrite: func() error { return closeWrite(far) }, close: func() { _ = far.Close() },
		})
	}
}
