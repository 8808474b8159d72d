package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"time"

	"ssh-mcp/openssh"
	"ssh-mcp/tools/profile"
)

// defaultTimeout bounds a wait, and the work, where a call gives no timeout.
const defaultTimeout = 30 * time.Second

// target are the arguments that name a host. The server's instructions describe them once for all
// tools; only what a model needs in a client that drops those is repeated in each schema.
type target struct {
	Host           string `json:"host"           role:"target" doc:"Alias, profile or user@host"`
	Profile        string `json:"profile"        role:"target"`
	Port           int    `json:"port"           min:"1"         max:"65535"`
	Username       string `json:"username"       also:"user"     role:"target"`
	PrivateKeyPath string `json:"privateKeyPath" role:"target"`
	Password       string `json:"password"       role:"secret"`
}

// targeted is an input that names one host. The call resolves it before policy runs.
type targeted interface{ sshTarget() target }

func (t target) sshTarget() target { return t }

// limits are how a call works on a host.
type limits struct {
	Sudo    bool   `json:"sudo"`
	Timeout millis `json:"timeout" min:"1" doc:"ms"`
}

func (l limits) callLimits() limits { return l }

// access are the arguments of a tool that works on a host.
type access struct {
	target
	limits
}

// millis is a time as calls give it.
type millis int64

// or returns the time, or fallback if none was given. Centuries are cut short, so that they cannot overflow.
func (m millis) or(fallback time.Duration) time.Duration {
	if m == 0 {
		return fallback
	}
	return time.Duration(min(int64(m), math.MaxInt64/4/int64(time.Millisecond))) * time.Millisecond
}

// destination is a target with its profile applied.
type destination struct {
	// given is what the call said.
	given target
	// name is the host or profile as the call spelt it.
	name string
	// profile is nil for a host that is no profile.
	profile *profile.Profile
	ssh     openssh.Target
}

// resolve applies the profile that t names, if any, and has policy admit the result.
func (c *call) resolve(ctx context.Context, t target) (*destination, error) {
	d, err := c.server.destination(t)
	if err != nil {
		return nil, err
	}
	return d, c.admitDestination(ctx, d)
}

func (s *Server) destination(t target) (*destination, error) {
	profiles, err := s.profiles.Load()
	if err != nil {
		return nil, err
	}
	d := &destination{given: t, name: strings.TrimSpace(cmp.Or(t.Host, t.Profile))}
	switch {
	case openssh.HoldsPassword(d.name):
		return nil, openssh.ErrPasswordInName
	case d.name == "" && len(profiles.Names()) > 0:
		return nil, fmt.Errorf("give host or profile: there is no default. The profiles are: %s", strings.Join(profiles.Names(), ", "))
	case d.name == "":
		return nil, errors.New("give host: there is no default. ssh_hosts lists the known ones")
	case t.Host != "" && t.Profile != "" && t.Host != t.Profile:
		return nil, errors.New("give host or profile, not both")
	}

	user, host := "", d.name
	found, isProfile, err := profiles.Lookup(host)
	if !isProfile {
		user, host = openssh.SplitUser(d.name)
		found, isProfile, err = profiles.Lookup(host)
	}
	if err != nil {
		return nil, err
	}
	if user != "" && t.Username != "" && user != t.Username {
		return nil, fmt.Errorf("the user is given twice, as %q in the host and as username %q", user, t.Username)
	}
	d.ssh = openssh.Target{Host: host, User: cmp.Or(user, t.Username), Port: t.Port, KeyPath: t.PrivateKeyPath, Password: openssh.Secret(t.Password)}
	if !isProfile {
		found, isProfile, err = profiles.RulesFor(host)
		if err != nil {
			return nil, err
		}
	}
	if isProfile {
		if err := d.apply(found); err != nil {
			return nil, err
		}
	}
	if d.ssh.KeyPath != "" {
		if d.ssh.KeyPath, err = filepath.Abs(openssh.ExpandHome(d.ssh.KeyPath)); err != nil {
			return nil, err
		}
	}
	return d, d.ssh.Validate()
}

func (d *destination) apply(p profile.Profile) error {
	given := d.ssh
	user, host := openssh.SplitUser(p.Host)
	user = cmp.Or(p.Username, user)
	if p.HasSecret() && (cmp.Or(given.User, user) != user || cmp.Or(given.Port, p.Port) != p.Port) {
		return fmt.Errorf("profile %s holds a secret, so a call cannot change its user or port: the secret would go to another account or server", p.Name)
	}
	d.profile = &p
	d.ssh = openssh.Target{
		Host: host, User: cmp.Or(given.User, user), Port: cmp.Or(given.Port, p.Port), KeyPath: cmp.Or(given.KeyPath, p.PrivateKeyPath),
		Password: cmp.Or(given.Password, openssh.Secret(p.Password)), Passphrase: openssh.Secret(p.Passphrase), SudoPassword: openssh.Secret(p.SudoPassword),
		StrictHostKeyChecking: p.StrictHostKeyChecking, IgnoreConfig: p.IgnoreUserConfig, Profile: p.Name,
	}
	return nil
}
