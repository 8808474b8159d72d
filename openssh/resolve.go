package openssh

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"ssh-mcp/openssh/sshconfig"
)

const maxHops = 16

// Config is what ssh -G says of a target. It is never changed once made.
type Config struct {
	Target Target
	// Options are keyed in lower case. A keyword that this ssh does not know is absent.
	Options map[string][]string
	// Hops are the jump hosts, nearest first.
	Hops []*Config
	// Version is the client's banner, such as "OpenSSH_9.2p1".
	Version string

	digest [sha256.Size]byte
	// What the config leaves open, and so is ours to choose.
	silentOnHostKey, silentOnKeepAlive bool
}

// Get returns the first value of an option, or "" where it is unset or "none".
func (c *Config) Get(keyword string) string {
	if values := c.Options[keyword]; len(values) > 0 && values[0] != "none" {
		return values[0]
	}
	return ""
}

// Address returns the host name and port that ssh connects to.
func (c *Config) Address() string {
	return net.JoinHostPort(c.Get("hostname"), c.Get("port"))
}

// KnownHostsName returns the name under which known_hosts lists the host.
func (c *Config) KnownHostsName() string {
	if alias := c.Get("hostkeyalias"); alias != "" {
		return alias
	}
	if port := c.Get("port"); port != "22" {
		return "[" + c.Get("hostname") + "]:" + port
	}
	return c.Get("hostname")
}

// MaskJumpPasswords hides in text what follows the colon of each user:password@host in ProxyJump. Such a jump host
// is not refused, because ssh takes all of it for the user's name, and some gateways want just that.
func (c *Config) MaskJumpPasswords(text string) string {
	for _, hop := range c.Hops {
		if name, password, _ := strings.Cut(hop.Target.User, ":"); password != "" {
			text = strings.ReplaceAll(text, hop.Target.User, name+":"+Secret(password).String())
		}
	}
	return text
}

func (c *Config) proxied() bool {
	return c.Get("proxyjump") != "" || c.Get("proxycommand") != ""
}

// configCache keeps ssh -G's answers for as long as the config's text stays the same.
type configCache struct {
	mu       sync.Mutex
	extra    []sshconfig.Root // files that this ssh reads from a place of its own
	snapshot *sshconfig.Snapshot
	answers  map[string]*Config
}

func (c *Client) configRoots() []sshconfig.Root {
	userDir := filepath.Join(Home(), ".ssh")
	if c.options.ConfigFile != "" {
		return []sshconfig.Root{{Path: c.options.ConfigFile, IncludeDir: userDir}}
	}
	systemDir := "/etc/ssh"
	if !canMultiplex {
		systemDir = filepath.Join(cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`), "ssh")
	}
	return []sshconfig.Root{
		{Path: filepath.Join(userDir, "config"), IncludeDir: userDir},
		{Path: filepath.Join(systemDir, "ssh_config"), IncludeDir: systemDir},
	}
}

// ConfigText returns the ssh config as it is now. It runs nothing.
func (c *Client) ConfigText() *sshconfig.Snapshot {
	cache := &c.configs
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.snapshot == nil || !cache.snapshot.Current() {
		fresh := sshconfig.Read(Home(), slices.Concat(c.configRoots(), cache.extra)...)
		if cache.snapshot == nil || fresh.Digest != cache.snapshot.Digest {
			cache.answers = map[string]*Config{}
		}
		cache.snapshot = fresh
	}
	return cache.snapshot
}

// Resolve asks ssh what t and its jump hosts mean. It connects nowhere, but runs the config's Match exec.
func (c *Client) Resolve(ctx context.Context, t Target) (*Config, error) {
	if err := t.Validate(); err != nil {
		return nil, err
	}
	return c.resolve(ctx, c.ConfigText(), t, "", 0)
}

// resolve is for the target or for a hop, which ssh reaches through the hops before it in via.
func (c *Client) resolve(ctx context.Context, text *sshconfig.Snapshot, t Target, via string, depth int) (*Config, error) {
	if depth > maxHops {
		return nil, &Error{Cause: CauseConfig, Problem: "ProxyJump leads round in a loop through " + t.Host, Next: "Give that host `ProxyJump none` in the ssh config."}
	}
	args := c.TargetArgs(t)
	if via != "" {
		args = append(args, "-J", via)
	}
	shared, err := c.ask(ctx, text, t, append(args, "--", t.Host))
	if err != nil {
		return nil, err
	}
	config := *shared
	config.Target = t
	if jump := config.expandTokens(config.Get("proxyjump")); jump != "" {
		before, last := "", jump
		if comma := strings.LastIndexByte(jump, ','); comma >= 0 {
			before, last = jump[:comma], jump[comma+1:]
		}
		hop := parseJump(last)
		hop.IgnoreConfig = t.IgnoreConfig
		resolved, err := c.resolve(ctx, text, hop, before, depth+1)
		if err != nil {
			return nil, err
		}
		config.Hops = append(slices.Clone(resolved.Hops), resolved)
	}
	return &config, nil
}

func parseJump(spec string) Target {
	user, host := SplitUser(strings.TrimPrefix(spec, "ssh://"))
	hop := Target{User: user, Host: host}
	if name, port, err := net.SplitHostPort(host); err == nil {
		hop.Host = name
		hop.Port, _ = strconv.Atoi(port)
	}
	return hop
}

// ask returns ssh -G's answer for args, from the cache where that is safe.
func (c *Client) ask(ctx context.Context, text *sshconfig.Snapshot, t Target, args []string) (*Config, error) {
	cache, key := &c.configs, strings.Join(args, "\x00")
	cache.mu.Lock()
	config := cache.answers[key]
	cache.mu.Unlock()
	if config != nil {
		return config, nil
	}

	config, read, err := c.dump(ctx, t, args)
	if err != nil {
		return nil, err
	}
	config.silentOnHostKey = config.Get("stricthostkeychecking") == "ask"
	config.silentOnKeepAlive = config.Get("serveraliveinterval") == "0"
	if !t.IgnoreConfig && (text.Sets("stricthostkeychecking", "ask") || text.Sets("serveraliveinterval", "0")) {
		if err := c.findExplicitDefaults(ctx, config, t, args); err != nil {
			return nil, err
		}
	}

	cache.mu.Lock()
	defer cache.mu.Unlock()
	for _, file := range read {
		if !text.Volatile && !text.Watches(file) && file != os.DevNull {
			cache.extra = append(cache.extra, sshconfig.Root{Path: file, IncludeDir: filepath.Dir(file)})
			cache.snapshot = nil
		}
	}
	if cache.snapshot != nil && cache.snapshot.Digest == text.Digest && !text.Volatile {
		if len(cache.answers) > 2048 {
			clear(cache.answers)
		}
		cache.answers[key] = config
	}
	return config, nil
}

// findExplicitDefaults tells a default that the user wrote down from one that nobody chose.
// ssh -G prints both alike, so it is asked again with other values after the real config.
func (c *Client) findExplicitDefaults(ctx context.Context, config *Config, t Target, args []string) error {
	folders, err := c.folders()
	if err != nil {
		return err
	}
	scratch, full := folders.withRoom()
	if scratch == "" {
		return noRoom(full)
	}
	var text strings.Builder
	c.configs.mu.Lock()
	for _, root := range slices.Concat(c.configRoots(), c.configs.extra) {
		text.WriteString("Include " + quoteOption(root.Path) + "\n")
	}
	c.configs.mu.Unlock()
	text.WriteString("Match final all\nStrictHostKeyChecking accept-new\nServerAliveInterval 1\n")
	wrapper, err := os.CreateTemp(scratch, "config")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(wrapper.Name()) }()
	if _, err := wrapper.WriteString(text.String()); cmp.Or(err, wrapper.Close()) != nil {
		return fmt.Errorf("cannot write %s", wrapper.Name())
	}
	// The last -F wins. If ssh will not read the config as an include, we choose nothing.
	withWrapper := slices.Insert(slices.Clone(args), len(args)-2, "-F", wrapper.Name())
	other, _, err := c.dump(ctx, t, withWrapper)
	config.silentOnHostKey = config.silentOnHostKey && err == nil && other.Get("stricthostkeychecking") == "accept-new"
	config.silentOnKeepAlive = config.silentOnKeepAlive && err == nil && other.Get("serveraliveinterval") == "1"
	return ctx.Err()
}

// dump runs ssh -G, and also returns the config files that ssh read.
func (c *Client) dump(ctx context.Context, t Target, args []string) (*Config, []string, error) {
	cmd, err := c.Command(ctx, "ssh", append([]string{"-G", "-v"}, args...)...)
	if err != nil {
		return nil, nil, err
	}
	// A config that can ask after the agent must find the one that the login will have.
	if text := c.ConfigText(); text.Volatile || strings.Contains(strings.Join(slices.Concat(text.Values("identityagent"), text.Values("forwardagent")), " "), agentVariable) {
		cmd.Env = append(cmd.Env, c.FindAgent(ctx).Env()...)
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err = cmd.Run()
	if ctx.Err() != nil {
		return nil, nil, waitEnded(ctx, t, CauseTimedOut, "ssh was still reading its config", "Check the config's Match exec commands and name look-ups, or raise timeout.")
	}
	// The option cannot be given up front: before 8.7 it is unknown, and so fatal.
	if noFork := "-oForkAfterAuthentication=no"; strings.Contains(stderr.String(), "Cannot fork into background") && args[0] != noFork {
		return c.dump(ctx, t, append([]string{noFork}, args...))
	}
	if cmd.ProcessState == nil || !cmd.ProcessState.Success() {
		return nil, nil, diagnoseConfig(t, stderr.String(), err)
	}
	config := &Config{Options: map[string][]string{}}
	for line := range strings.Lines(stdout.String()) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		keyword = strings.ToLower(keyword)
		config.Options[keyword] = append(config.Options[keyword], value)
	}
	config.digest = digestOptions(config.Options)
	var read []string
	for line := range strings.Lines(stderr.String()) {
		line = strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "debug1: ")
		if file, ok := strings.CutPrefix(line, "Reading configuration data "); ok {
			read = append(read, file)
		} else if strings.HasPrefix(line, "OpenSSH_") {
			config.Version = strings.TrimSuffix(strings.Fields(line)[0], ",")
		}
	}
	return config, read, nil
}

// waitEnded is the error for a caller who stopped waiting while state held.
func waitEnded(ctx context.Context, t Target, cause Cause, state, next string) *Error {
	if ctx.Err() == context.Canceled {
		return &Error{Cause: cause, Host: t.Host, Problem: "the call was cancelled while " + state}
	}
	return &Error{Cause: cause, Host: t.Host, Problem: "the time ran out while " + state, Next: next}
}
