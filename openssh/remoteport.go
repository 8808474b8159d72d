package openssh

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// ErrExposed says that a host would have listened on every address.
var ErrExposed = errors.New("the host's GatewayPorts setting would open the port to its whole network, so the tunnel was closed again. " +
	"Tunnels bind loopback only: set GatewayPorts to no or clientspecified in its sshd_config")

// RemotePort is a port on a host's loopback that leads to this machine. It must be closed.
//
// It has an ssh and a login of its own, because a forward on a shared master would outlive us. That ssh
// is a private master: only -O forward adds one forward without the config's own, and reports on it.
type RemotePort struct {
	Port int

	master *master
	kill   context.CancelFunc
	done   chan struct{}
}

// ListenRemote makes the host listen on port, or on any if that is 0, and pass connections to a local
// address. ctx bounds only the start.
func (c *Conn) ListenRemote(ctx context.Context, port int, address string) (*RemotePort, error) {
	p, err := c.link.startPrivateMaster(ctx)
	if err != nil {
		return nil, err
	}
	if p.Port, err = c.link.askForPort(ctx, p.master, port, address); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Done is closed once the port's ssh has ended.
func (p *RemotePort) Done() <-chan struct{} { return p.done }

// Close ends the port's ssh, and with it the port.
func (p *RemotePort) Close() {
	p.kill()
	<-p.done
}

func (l *link) startPrivateMaster(ctx context.Context) (_ *RemotePort, err error) {
	// Nothing passes through the pty. It is there to hang ssh up if this process is killed.
	ours, theirs, err := OpenPTY(80, 24)
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	socket := filepath.Join(filepath.Dir(l.newLogPath()), rand.Text()[:8])
	life, kill := context.WithCancel(context.Background())
	p := &RemotePort{kill: kill, done: make(chan struct{})}
	cleanUp := func() { kill(); _ = ours.Close(); removeMasterFiles(socket) }
	defer func() {
		if err != nil {
			cleanUp()
		}
	}()

	login, err := l.beginLogin(ctx, socket+logSuffix)
	if err != nil {
		return nil, err
	}
	defer login.close()
	args := append(login.args(), "-v", "-M", "-N", "-T", "-S", escapePercent(socket), "-o", "ControlPersist=no", "--", l.config.Target.Host)
	cmd, err := l.client.Command(life, "ssh", args...)
	if err != nil {
		return nil, err
	}
	stderr, err := os.OpenFile(socket+stderrSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stderr.Close() }()
	cmd.Stdin, cmd.Stderr = theirs, stderr
	controlledByStdin(cmd)
	login.stderr = func() string { return readLog(stderr.Name()) }
	if err := login.start(cmd, kill); err != nil {
		return nil, err
	}
	process := &Channel{done: make(chan struct{})}
	go func() { _ = cmd.Wait(); close(process.done) }()
	process.poll(ctx, func() bool {
		p.master = findMaster(socket)
		return p.master != nil
	})
	if p.master == nil {
		kill()
		<-process.done
		return nil, login.failed(ctx)
	}
	login.succeeded()
	go func() {
		defer close(p.done)
		defer cleanUp()
		for {
			select {
			case <-process.done:
				return
			case <-time.After(time.Minute):
				// The log gains a few lines with every connection.
				_ = os.Truncate(socket+logSuffix, 0)
			}
		}
	}()
	return p, nil
}

func (l *link) askForPort(ctx context.Context, m *master, port int, address string) (int, error) {
	// For "localhost" a server reports success if ::1 is free, while 127.0.0.1 is another program's.
	forward := fmt.Sprintf("127.0.0.1:%d:%s", port, address)
	cmd, err := l.client.Command(ctx, "ssh", append(m.muxArgs(), "-O", "forward", "-R", forward, "--", l.config.Target.Host)...)
	if err != nil {
		return 0, err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err = cmd.Run()
	// The server's remarks come ahead of its answer, and only to the master.
	log, host := readLog(m.socket+logSuffix), l.config.Target.Host
	switch {
	case ctx.Err() != nil:
		return 0, waitEnded(ctx, l.config.Target, CauseTimedOut, "the host was asked for the port", "Try again.")
	case log == "":
		return 0, errors.New("ssh's log was lost, so it is not known whether the host would keep the port to its loopback. " +
			"The tunnel was closed again: check for a full disk on this machine")
	case strings.Contains(log, "overridden by server GatewayPorts"):
		return 0, ErrExposed
	case strings.Contains(log, "Remote: Server has disabled port forwarding"):
		return 0, fmt.Errorf("%s forbids remote forwarding. Its sshd_config (AllowTcpForwarding, DisableForwarding) or the key's options in authorized_keys must allow it", host)
	case err != nil && !strings.Contains(stderr.String(), "remote port forwarding failed"):
		return 0, fmt.Errorf("%s was not asked for the port: %s", host, strings.TrimSpace(stderr.String()))
	case err != nil && port == 0:
		return 0, fmt.Errorf("%s gave no port: its rules (PermitListen) forbid that, or it cannot choose one. Name a listen_port", host)
	case err != nil:
		return 0, fmt.Errorf("%s would not listen on 127.0.0.1:%d: the port is in use, needs root (below 1024), or is not in its PermitListen. Try listen_port 0", host, port)
	case port != 0:
		return port, nil
	}
	chosen, err := strconv.Atoi(strings.TrimSpace(stdout.String()))
	if err != nil || chosen == 0 {
		return 0, fmt.Errorf("%s did not say which port it chose. Name a listen_port", host)
	}
	return chosen, nil
}
