package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/sync/errgroup"

	"ssh-mcp/openssh"
	"ssh-mcp/openssh/run"
	"ssh-mcp/tools/policy"
)

var multiExecTool = define(spec[multiExecInput, *fleetResult]{
	about: about{
		name: "ssh_multi_exec", title: "Run a command on many hosts", effect: destroys,
		description: "Run one shell command on many hosts at once; it can change anything. Equal results are grouped, outliers first. timeout is per host.",
	},
	handle: executeOnFleet,
})

const (
	maxHosts = 1000
	// maxHostName is room for a user's name and the longest name in DNS.
	maxHostName = 1024
)

type multiExecInput struct {
	Hosts   []string          `json:"hosts"   required:"true" max:"1000" role:"target" doc:"Names, or patterns over known hosts: web-*, !web-3"`
	Command string            `json:"command" required:"true" role:"command"`
	Env     map[string]string `json:"env"     role:"env"`
	Cwd     string            `json:"cwd"     role:"dir"`
	limits
	Concurrency int `json:"concurrency"  min:"1" max:"1000" default:"32"`
	MaxFailures int `json:"max_failures" min:"1" doc:"Start no more hosts after this many have failed"`

	Port           int    `json:"port"           min:"1"     max:"65535"`
	Username       string `json:"username"       also:"user" role:"target"`
	PrivateKeyPath string `json:"privateKeyPath" role:"target"`
	Password       string `json:"password"       role:"secret"`
}

func (in *multiExecInput) validate() error {
	// An item can be a list itself, which decoding has not counted. Spaces separate patterns too.
	count := 0
	for i, item := range in.Hosts {
		for name := range strings.FieldsFuncSeq(item, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			count++
			if count > maxHosts {
				return fmt.Errorf("no host was contacted: hosts is over the limit of %d names and patterns", maxHosts)
			}
			if len(name) > maxHostName {
				return fmt.Errorf("no host was contacted: a name in hosts[%d] is over the limit of %d bytes", i, maxHostName)
			}
		}
	}
	return run.Command{Text: in.Command, Env: in.Env, Dir: in.Cwd}.Validate()
}

// fleetTargets returns each host once, in the order given.
func (in *multiExecInput) fleetTargets(s *Server) ([]target, error) {
	var names, exclusions []string
	seen := map[string]bool{}
	add := func(more ...string) {
		for _, name := range more {
			if !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	known := sync.OnceValues(func() ([]knownHost, error) {
		hosts, _, err := s.knownHosts()
		return slices.DeleteFunc(hosts, func(host knownHost) bool { return !s.reachable(host.Name, host.Source == "profile") }), err
	})
	for i, item := range in.Hosts {
		if item = strings.TrimSpace(item); item == "" {
			return nil, fmt.Errorf("no host was contacted: hosts[%d] is empty", i)
		}
		// No name has a comma, so one is a list as people type it.
		for name := range strings.SplitSeq(item, ",") {
			switch name = strings.TrimSpace(name); {
			case strings.HasPrefix(name, "!"):
				exclusions = append(exclusions, name)
			case strings.ContainsAny(name, "*?"):
				matched, err := expandHostPattern(name, known)
				if err != nil {
					return nil, fmt.Errorf("no host was contacted: %w", err)
				}
				add(matched...)
			case name != "":
				add(name)
			}
		}
	}
	names, err := withoutExcluded(names, exclusions)
	if err != nil {
		return nil, fmt.Errorf("no host was contacted: %w", err)
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("hosts names no host")
	case len(names) > maxHosts:
		return nil, fmt.Errorf("no host was contacted: hosts names %d, over the limit of %d a call", len(names), maxHosts)
	}
	var targets []target
	for _, name := range names {
		targets = append(targets, target{
			Host: name, Port: in.Port, Username: in.Username, PrivateKeyPath: in.PrivateKeyPath, Password: in.Password,
		})
	}
	return targets, nil
}

// expandHostPattern keeps a user@ in front of each name that it finds.
func expandHostPattern(pattern string, known func() ([]knownHost, error)) ([]string, error) {
	_, glob := openssh.SplitUser(pattern)
	patterns, err := policy.ParseHostPatterns(glob)
	if err != nil {
		return nil, err
	}
	hosts, err := known()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, host := range hosts {
		if patterns.Match(host.Name) {
			names = append(names, strings.TrimSuffix(pattern, glob)+host.Name)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("%q matches none of the %d hosts that ssh_hosts lists", pattern, len(hosts))
	}
	return names, nil
}

// withoutExcluded refuses an exclusion that takes nothing away: mistyped, it would spare no host.
func withoutExcluded(names, exclusions []string) ([]string, error) {
	kept := slices.Clone(names)
	for _, exclusion := range exclusions {
		patterns, err := policy.ParseHostPatterns("*," + exclusion)
		if err != nil {
			return nil, err
		}
		excluded := func(name string) bool {
			_, host := openssh.SplitUser(name)
			return patterns.Excludes(host)
		}
		if !slices.ContainsFunc(names, excluded) {
			return nil, fmt.Errorf("%q excludes none of the hosts named. Correct it, or leave it out", exclusion)
		}
		kept = slices.DeleteFunc(kept, excluded)
	}
	return kept, nil
}

func executeOnFleet(ctx context.Context, c *call, in *multiExecInput) (*fleetResult, error) {
	tally := newFleetTally(c)
	defer tally.report.Discard()
	c.advance(0, int64(len(c.fleet)), fmt.Sprintf("0 of %d hosts", len(c.fleet)))
	// A host that waited for a place in the pool would spend its timeout there.
	slots := make(chan struct{}, min(in.Concurrency, c.server.ssh.Options().PoolSize))
	var running errgroup.Group
	for _, index := range c.visitingOrder(in) {
		slots <- struct{}{}
		switch failures := tally.failures(); {
		case ctx.Err() != nil:
			tally.skip(index, "not started: "+context.Cause(ctx).Error())
		case in.MaxFailures > 0 && failures >= in.MaxFailures:
			tally.skip(index, fmt.Sprintf("not started: max_failures (%d) was reached", in.MaxFailures))
		default:
			running.Go(func() error {
				defer func() { <-slots }()
				return tally.visit(index, func(v *fleetVisit) (run.Result, error) { return v.run(ctx, c, in) })
			})
			continue
		}
		<-slots
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}
	return tally.result()
}

// visitingOrder is the order given, unless the fleet outnumbers the pool. Then the hosts that are still
// connected go first, or each would lose its place just before its turn. A rollout keeps its order.
func (c *call) visitingOrder(in *multiExecInput) []int {
	var first, rest []int
	pooled := c.server.ssh.PooledHosts()
	reorder := len(c.fleet) > c.server.ssh.Options().PoolSize && in.MaxFailures == 0 && in.Concurrency > 1
	for index, d := range c.fleet {
		if reorder && pooled[d.ssh.Host] {
			first = append(first, index)
		} else {
			rest = append(rest, index)
		}
	}
	return append(first, rest...)
}

func (v *fleetVisit) run(ctx context.Context, c *call, in *multiExecInput) (run.Result, error) {
	host, err := c.connectTo(ctx, c.fleet[v.index])
	if _, refused := errors.AsType[*policy.Refusal](err); refused {
		return run.Result{Outcome: outcomeBlocked}, err
	} else if err != nil {
		return run.Result{Outcome: run.NotRun}, err
	}
	defer host.Release()
	// A spare would leave a process on each side for every host.
	host.NoSpare = true
	cmd := host.Command(in.Command)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = in.Env, in.Cwd, &v.stdout, &v.stderr
	ran, err := host.Run(ctx, cmd)
	if ran.Lingering {
		ran.Notes = append(ran.Notes, "A background process still held the output, and its next write kills it. Redirect its output, or use ssh_exec with detach.")
	}
	ran.Notes = append(ran.Notes, host.TakeNotes()...)
	return ran, err
}
