package openssh

import (
	"context"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"

	"ssh-mcp/openssh/askpass"
)

// login is one ssh process that authenticates: a master, or a channel where there are no masters.
type login struct {
	link    *link
	logPath string
	// stderr returns what the process has printed so far.
	stderr    func() string
	prompts   prompts
	listener  *askpass.Listener
	leaveGate func()
	agent     Agent
	watch     watch
	// logHidden is set once the login has succeeded with nothing to read in its log.
	logHidden atomic.Bool
}

// beginLogin waits for a turn to log in. The login must be closed.
func (l *link) beginLogin(ctx context.Context, logPath string) (*login, error) {
	if err := l.heldBack(ctx); err != nil {
		return nil, err
	}
	if key := l.config.Target.KeyPath; key != "" {
		if _, err := os.Stat(key); err != nil {
			return nil, &Error{Cause: CauseBadTarget, Host: l.config.Target.Host, Problem: "the key cannot be read: " + err.Error(), Next: "Correct privateKeyPath."}
		}
	}
	return l.newLogin(ctx, logPath)
}

// newLogin is beginLogin for an ssh that will offer no credentials.
func (l *link) newLogin(ctx context.Context, logPath string) (*login, error) {
	if dir, full := l.folders.withRoom(); dir == "" {
		return nil, noRoom(full)
	}
	leave, err := l.client.gates.enter(ctx, l.config)
	if err != nil {
		return nil, err
	}
	login := &login{link: l, logPath: logPath, leaveGate: sync.OnceFunc(leave), agent: l.client.FindAgent(ctx)}
	login.prompts = prompts{config: l.config, logPath: logPath, strict: l.client.options.StrictHostKey, person: UsersAskpass()}
	return login, nil
}

// args are the options of any ssh that logs in: what the caller gave, and what a program needs.
func (g *login) args() []string {
	client, config := g.link.client, g.link.config
	args := append(client.TargetArgs(config.Target), "-E", g.logPath)
	set := func(option string) { args = append(args, "-o", option) }
	set("RemoteCommand=none")
	set("PermitLocalCommand=no")
	set("ClearAllForwardings=yes")
	if !g.prompts.attended {
		set("NumberOfPasswordPrompts=1")
	}
	// An option that this ssh does not know is fatal, and ssh -G lists all that it knows.
	if config.Options["forkafterauthentication"] != nil {
		set("ForkAfterAuthentication=no")
		set("StdinNull=no")
	}
	if config.Target.Password != "" || config.Target.Passphrase != "" || g.prompts.attended {
		set("BatchMode=no")
	}
	switch {
	case client.options.StrictHostKey:
		set("StrictHostKeyChecking=yes")
	case config.silentOnHostKey:
		set("StrictHostKeyChecking=accept-new")
	}
	if config.silentOnKeepAlive {
		set("ServerAliveInterval=15")
		// The product of the two also bounds each wait during the login, as for a push to be approved.
		// Two minutes is what sshd allows.
		if config.Get("serveralivecountmax") == "3" {
			set("ServerAliveCountMax=8")
		}
	}
	// Behind a proxy the time-out also runs while a person answers the proxy's prompts.
	if config.Get("connecttimeout") == "" && !config.proxied() {
		set("ConnectTimeout=15")
	}
	return args
}

// start runs cmd with its prompts sent to us. abort kills it.
func (g *login) start(cmd *exec.Cmd, abort func()) error {
	cmd.Env = append(cmd.Env, g.agent.Env()...)
	listener, err := askpass.Listen(g.link.folders.scratch, g.prompts.answer)
	if err == nil {
		g.listener = listener
		cmd.Env = append(cmd.Env, listener.Env()...)
	} else if t := g.link.config.Target; t.Password != "" || t.Passphrase != "" {
		return &Error{Cause: CauseLocal, Host: t.Host, Problem: err.Error(), Next: "Set SSH_MCP_CONTROL_DIR to a short path on a local disk."}
	} else {
		cmd.Env = append(cmd.Env, "SSH_ASKPASS_REQUIRE=never")
	}
	g.link.client.log.Debug("logging in", "host", g.link.config.Target.Host, "argv", cmd.Args)
	g.prompts.mu.Lock()
	defer g.prompts.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return &Error{Cause: CauseLocal, Host: g.link.config.Target.Host, Problem: err.Error()}
	}
	g.prompts.pid, g.prompts.abort = cmd.Process.Pid, abort
	return nil
}

func (g *login) evidence() evidence {
	return evidence{
		config: g.link.config, client: g.link.client,
		log: readLog(g.logPath), stderr: g.stderr(), asked: g.prompts.record(),
	}
}

// advance lets the next login through a shared jump host once this one is past it.
func (g *login) advance(e evidence) {
	if e.pastFirstHop() {
		g.leaveGate()
	}
	g.watch.observe(e)
}

// succeeded keeps what the user should hear of the login.
func (g *login) succeeded() evidence {
	g.logHidden.Store(readLog(g.logPath) == "")
	evidence := g.evidence()
	g.link.note(evidence.hostKeyNotes()...)
	_ = os.Remove(g.link.socket() + failedSuffix)
	return evidence
}

// failed diagnoses the login from its own log, and holds back a repeat that the server would count.
func (g *login) failed(ctx context.Context) *Error { return g.failedWith(ctx, g.evidence()) }

func (g *login) failedWith(ctx context.Context, evidence evidence) *Error {
	g.link.note(evidence.hostKeyNotes()...)
	if ctx.Err() != nil {
		return evidence.givenUp(ctx)
	}
	err := diagnose(ctx, evidence)
	g.link.recordFailure(ctx, err)
	return err
}

func (g *login) close() {
	g.leaveGate()
	if g.listener != nil {
		g.listener.Close()
	}
}
