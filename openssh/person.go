package openssh

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"ssh-mcp/openssh/askpass"
)

// UsersAskpass returns an answerer that runs the user's SSH_ASKPASS, or nil if they have none.
func UsersAskpass() askpass.Answerer {
	program := os.Getenv("SSH_ASKPASS")
	if program == "" || strings.EqualFold(os.Getenv("SSH_ASKPASS_REQUIRE"), "never") {
		return nil
	}
	return func(ctx context.Context, prompt askpass.Prompt) (string, bool) {
		// On OpenSSH 8.4 a server writes the whole prompt, and must not make it an option.
		cmd := exec.CommandContext(ctx, program, strings.TrimLeft(prompt.Text, "-"))
		if prompt.Kind != "" {
			cmd.Env = append(os.Environ(), "SSH_ASKPASS_PROMPT="+prompt.Kind)
		}
		detach(cmd)
		cmd.WaitDelay = 100 * time.Millisecond
		output, _ := cmd.Output()
		answer, _, _ := strings.Cut(string(output), "\n")
		return strings.TrimSuffix(answer, "\r"), cmd.ProcessState != nil && cmd.ProcessState.Success()
	}
}

// Person is someone who attends a login. One value serves one login.
type Person struct {
	// Ask may be nil, where there is no way to ask.
	Ask askpass.Answerer
	// Show is given each line that servers and proxies say, such as a banner.
	Show func(line string)

	mu sync.Mutex
	// shown counts the bytes of the stderr and of the log that have been dealt with.
	shown [2]int
}

func (p *Person) attend(g *login) {
	if p.Ask == nil {
		return
	}
	g.prompts.attended = true
	g.prompts.person = func(ctx context.Context, prompt askpass.Prompt) (string, bool) {
		// A server's instructions go to ssh's log, and belong before its prompt.
		p.relay(g.evidence())
		answer, ok := p.Ask(ctx, prompt)
		if !ok && prompt.Kind == "" {
			g.prompts.update(func(a *asked) {
				a.unanswered, a.declined = strings.TrimSpace(prompt.Text), true
				g.prompts.abort()
			})
		}
		return answer, ok
	}
}

func (p *Person) relay(e evidence) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, text := range []string{e.stderr, e.log} {
		if end := strings.LastIndexByte(text, '\n') + 1; end > p.shown[i] {
			for _, line := range spoken(text[p.shown[i]:end]) {
				p.Show(line)
			}
			p.shown[i] = end
		}
	}
}

// lendTerminal leaves ssh on our terminal where a ProxyCommand may want to ask something there.
func lendTerminal(cmd *exec.Cmd, config *Config) {
	if slices.ContainsFunc(config.Route(), func(hop *Config) bool { return hop.Get("proxycommand") != "" }) {
		cmd.SysProcAttr, cmd.Cancel = nil, func() error { return cmd.Process.Kill() }
	}
}

// LogInAttended opens a master with a person's help, and leaves it for the user's other processes.
// It reports false if there was one already.
func (c *Conn) LogInAttended(ctx context.Context, person *Person) (fresh bool, err error) {
	l := c.link
	if !c.Multiplexed() {
		return false, &Error{
			Cause: CauseLocal, Host: l.config.Target.Host, Next: "Set SSH_ASKPASS for the server, or load the key into an agent.",
			Problem: "no login can be left for others to use, because " + cmp.Or(l.folders.noControl, "ControlMaster is turned off or not available on this system"),
		}
	}
	m := findMaster(l.socket())
	if fresh = m == nil || m.tooOld(); fresh {
		// Under a name of its own it need not wait for a server's login that is stuck on the same person.
		staging := &link{client: l.client, folders: l.folders, config: l.config, key: rand.Text()[:keyLength]}
		defer removeMasterFiles(staging.socket())
		m, err = staging.startMaster(ctx, &attempt{person: person})
		l.note(staging.notes...)
		if err != nil {
			return false, err
		}
	}
	secret, err := l.folders.secret()
	if err != nil {
		return false, err
	}
	for _, key := range l.serversKeys(ctx, secret) {
		if err := (&link{folders: l.folders, key: key}).adopt(m); err != nil {
			return false, err
		}
	}
	return fresh, nil
}

// serversKeys returns the keys by which the user's servers know this connection. A desktop client
// gives its servers few variables, and a PATH on which another ssh may come first.
func (l *link) serversKeys(ctx context.Context, secret []byte) []string {
	configs := []*Config{l.config}
	if ours, _ := l.client.Program("ssh"); !sameFile(ours, systemSSH) && exists(systemSSH) {
		options := l.client.options
		options.SSH = systemSSH
		system := NewClient(options)
		defer system.Close()
		sameEnd := func(a, b *Config) bool {
			return a.Address() == b.Address() && a.Get("user") == b.Get("user") && a.Get("proxycommand") == b.Get("proxycommand")
		}
		if config, err := system.Resolve(ctx, l.config.Target); err == nil && slices.EqualFunc(config.Route(), l.config.Route(), sameEnd) {
			configs = append(configs, config)
		}
	}
	var keys []string
	for _, config := range configs {
		keys = append(keys, l.client.connectionKey(secret, config), l.client.keyUnder(strippedEnviron, secret, config))
	}
	return slices.Compact(keys)
}

// adopt gives m this link's name as well, unless a master answers to that already.
func (l *link) adopt(m *master) error {
	socket := l.socket()
	if present := findMaster(socket); present != nil && !present.tooOld() {
		return nil
	}
	// The socket comes last, so that whoever finds it finds the rest.
	suffixes := []string{failedSuffix, forcedSuffix, attendedSuffix, ""}
	// A login that holds the lock is reading its own logs. It gives way when it sees the socket.
	lock := flock.New(socket + lockSuffix)
	defer func() { _ = lock.Close() }()
	if free, _ := lock.TryLock(); free {
		suffixes = append([]string{logSuffix, stderrSuffix}, suffixes...)
	}
	for _, suffix := range suffixes {
		_ = os.Remove(socket + suffix)
		if err := os.Link(m.socket+suffix, socket+suffix); err != nil && (suffix == "" || !os.IsNotExist(err)) {
			return err
		}
	}
	return nil
}
