package openssh

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// CheckConfig returns the reason for which ssh rejects its config whatever the host, or nil. It runs no Match exec
// and looks up no name. Where it cannot keep ssh from the former, it checks nothing.
func (c *Client) CheckConfig(ctx context.Context) error {
	// ssh gives the command of a Match exec to $SHELL, except on Windows.
	noShell, err := exec.LookPath("false")
	if (err != nil || !canMultiplex) && c.ConfigText().Volatile {
		return nil
	}
	args := append(c.TargetArgs(Target{}), "-G", "-v", "-N", "-oCanonicalizeHostname=no", "-oProxyCommand=false")
	cmd, err := c.Command(ctx, "ssh", append(args, "--", "any.invalid")...)
	if err != nil {
		return err
	}
	// A config may refer to the agent's variable, which a login is given even where this process lacks it.
	cmd.Env = append(cmd.Env, "SHELL="+noShell, agentVariable+"="+cmp.Or(os.Getenv(agentVariable), os.DevNull))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); ctx.Err() != nil {
		return fmt.Errorf("ssh was still reading it: %w", ctx.Err())
	} else if err != nil {
		failure := diagnoseConfig(Target{Host: "any.invalid"}, stderr.String(), err)
		failure.Host = ""
		return failure
	}
	return nil
}

// ConfigSetsUser reports whether the ssh config has a User for t, which must have none itself.
func (c *Client) ConfigSetsUser(ctx context.Context, t Target) (bool, error) {
	if t.IgnoreConfig {
		return false, nil
	}
	config, err := c.Resolve(ctx, t)
	if err != nil {
		return false, err
	}
	bare, err := c.Resolve(ctx, Target{Host: t.Host, IgnoreConfig: true})
	if err != nil {
		return false, err
	}
	user := config.Get("user")
	if differs := user != bare.Get("user"); differs || !c.ConfigText().Sets("user", user) {
		return differs, nil
	}
	// ssh -G prints the local user's name alike whether the config gives it or nothing does.
	other, err := c.dumpWithLastLines(ctx, t, "Host *\nUser nobody.invalid\n")
	return err == nil && other.Get("user") == user, err
}

// dumpWithLastLines runs ssh -G as if the config ended in lines, which so decide only what it leaves open.
func (c *Client) dumpWithLastLines(ctx context.Context, t Target, lines string) (*Config, error) {
	folders, err := c.folders()
	if err != nil {
		return nil, err
	}
	scratch, full := folders.withRoom()
	if scratch == "" {
		return nil, noRoom(full)
	}
	var text strings.Builder
	c.configs.mu.Lock()
	for _, root := range slices.Concat(c.configRoots(), c.configs.extra) {
		text.WriteString("Include " + quoteOption(root.Path) + "\n")
	}
	c.configs.mu.Unlock()
	wrapper, err := os.CreateTemp(scratch, "config")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(wrapper.Name()) }()
	_, err = wrapper.WriteString(text.String() + lines)
	if err := cmp.Or(err, wrapper.Close()); err != nil {
		return nil, err
	}
	// The last -F wins.
	config, _, err := c.dump(ctx, t, append(c.TargetArgs(t), "-F", wrapper.Name(), "--", t.Host))
	return config, err
}
