package tools

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ssh-mcp/openssh"
	"ssh-mcp/tools/policy"
)

// fleetInput is an input that names many hosts. All are admitted before the handler runs, and one
// refusal refuses the call.
type fleetInput interface {
	// fleetTargets expands patterns, and connects nowhere.
	fleetTargets(s *Server) ([]target, error)
}

func (c *call) admitFleet(ctx context.Context) error {
	in, ok := c.input.(fleetInput)
	if !ok {
		return nil
	}
	targets, err := in.fleetTargets(c.server)
	if err != nil {
		return err
	}
	for _, t := range targets {
		d, err := c.resolve(ctx, t)
		if err != nil {
			return fmt.Errorf("no host was contacted: %w", err)
		}
		c.fleet = append(c.fleet, d)
	}
	return nil
}

// reachable reports whether the host rules allow a profile or an alias by its name. It runs nothing.
func (s *Server) reachable(name string, isProfile bool) bool {
	hosts := s.settings.Policy.Hosts
	return !hosts.Excludes(name) && (isProfile || hosts.Match(name) || hosts.Empty() && s.profiles == nil)
}

func (s *Server) admitName(name string, isProfile bool) error {
	hosts := s.settings.Policy.Hosts
	switch {
	case s.reachable(name, isProfile):
		return nil
	case hosts.Excludes(name):
		return refuse(policy.RuleHosts, "SSH_MCP_HOSTS (%s) excludes %q", hosts, name)
	case s.profiles == nil:
		return refuse(policy.RuleHosts, "%q is not among the hosts that SSH_MCP_HOSTS allows (%s)", name, hosts)
	}
	profiles, err := s.profiles.Load()
	if err != nil {
		return err
	}
	return refuse(policy.RuleHosts, "%q is no profile of SSH_PROFILES_FILE, and SSH_MCP_HOSTS does not allow it. The profiles are: %s", name, strings.Join(profiles.Names(), ", "))
}

// admitTarget applies the host rules. ssh is asked about a target only once its name has passed.
func (s *Server) admitTarget(ctx context.Context, d *destination) error {
	standing := openssh.Target{Host: d.ssh.Host}
	name := d.ssh.Host
	if d.profile != nil {
		unchanged := &destination{}
		if err := unchanged.apply(*d.profile); err != nil {
			return err
		}
		standing, name = unchanged.ssh, d.profile.Name
	}
	hosts := s.settings.Policy.Hosts
	if err := s.admitName(name, d.profile != nil && !d.profile.RulesOnly); err != nil || hosts.Empty() {
		return err
	}
	newKey := d.given.PrivateKeyPath != "" && d.ssh.KeyPath != standing.KeyPath
	if !hosts.HasExclusions() && !newKey && d.ssh.User == standing.User && d.ssh.Port == standing.Port {
		return nil
	}
	config, err := s.ssh.Resolve(ctx, standing)
	if err != nil {
		return err
	}
	for _, other := range []string{d.ssh.Host, config.Get("hostname")} {
		if hosts.Excludes(other) {
			return refuse(policy.RuleHosts, "%q leads to %s, which SSH_MCP_HOSTS (%s) excludes", name, other, hosts)
		}
	}
	var changed string
	switch {
	case d.ssh.User != standing.User && d.ssh.User != config.Get("user"):
		changed = "user"
	case d.ssh.Port != standing.Port && strconv.Itoa(d.ssh.Port) != config.Get("port"):
		changed = "port"
	case newKey && !slices.ContainsFunc(config.Options["identityfile"], func(key string) bool { return openssh.ExpandHome(key) == d.ssh.KeyPath }):
		changed = "key"
	default:
		return nil
	}
	return refuse(policy.RuleHosts, "with SSH_MCP_HOSTS set, a call cannot change the %s of %q. Leave it out, or have the user add an alias for it", changed, name)
}
