package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ssh-mcp/openssh/run"
)

// Audit is a host's posture. A part that was not asked for, or could not be measured, is nil.
type Audit struct {
	RedFlags RedFlags `json:"red_flags"`
	// Unavailable is Gaps as sentences.
	Unavailable []string `json:"unavailable"`
	Gaps        Gaps     `json:"-"`
	System
	Load     *string      `json:"load,omitempty"`
	Disk     []Filesystem `json:"disk,omitempty"`
	Memory   *Memory      `json:"memory,omitempty"`
	Net      *Net         `json:"net,omitempty"`
	SSH      *SSH         `json:"ssh,omitempty"`
	Services *Services    `json:"services,omitempty"`
	Docker   *Docker      `json:"docker,omitempty"`
	Firewall *Firewall    `json:"firewall,omitempty"`
	Updates  *Updates     `json:"updates,omitempty"`
}

// RedFlags are an audit's findings, and what it found in order.
type RedFlags struct {
	Findings
	OK []string `json:"ok"`
}

// Net is a host's sockets and addresses.
type Net struct {
	Listeners  []Listener `json:"listeners"`
	Interfaces []string   `json:"interfaces"`
}

// Services are systemd's.
type Services struct {
	Failed       []string `json:"failed"`
	RunningCount int      `json:"running_count"`
}

// Docker is a container engine's state. DF is the text of its "system df".
type Docker struct {
	Containers []Container `json:"containers"`
	DF         string      `json:"df"`
}

// TakeAudit reads the given parts, or all of them. One that has not answered after patience is a gap.
func TakeAudit(ctx context.Context, host *run.Host, patience time.Duration, parts []string) (Audit, error) {
	parts = slices.Compact(slices.Sorted(slices.Values(parts)))
	if len(parts) == 0 {
		parts = auditParts()
	}
	r, err := probe(ctx, host, patience, auditProbe.With(auditInputs{parts}))
	return parseAudit(r, parts), err
}

func auditParts() []string {
	return strings.Fields("system disk mem net ssh services docker firewall updates")
}

func parseAudit(r reading, parts []string) Audit {
	var a Audit
	// The order matters: ssh is judged by the listeners, and the firewall by the containers.
	for _, part := range auditParts() {
		if slices.Contains(parts, part) {
			a.Gaps.add(part, a.read(r, part))
		}
	}
	for _, gap := range a.Gaps {
		a.Unavailable = append(a.Unavailable, gap.What+": "+gap.Why)
	}
	return a
}

func (a *Audit) read(r reading, part string) (err error) {
	flags := &a.RedFlags
	switch part {
	case "system":
		a.System, a.Load, err = parseSystem(r.section("system"))
		flags.judgeLoad(a.Load, a.Cores)
	case "disk":
		a.Disk, err = parseDisks(r, &a.Gaps)
		for _, disk := range flags.judgeDisks(a.Disk) {
			flags.OK = append(flags.OK, fmt.Sprintf("%s is %d%% full", disk.Mount, disk.Pct))
		}
	case "mem":
		a.Memory, err = parseMemory(r.section("memory"))
		flags.judgeMemory(a.Memory)
	case "net":
		err = a.readNet(r)
	case "ssh":
		err = a.readSSH(r)
	case "services":
		var found units
		if found, err = parseUnits(r.section("units")); err == nil {
			a.Services = &Services{Failed: found.failed, RunningCount: len(found.running)}
			flags.judgeUnits(found)
		}
	case "docker":
		err = a.readDocker(r)
	case "firewall":
		a.readFirewall(r)
	case "updates":
		a.Updates = flags.readUpdates(r, &a.Gaps)
	}
	return err
}

func (a *Audit) readNet(r reading) error {
	listeners, err := parseListeners(r.section("listeners"))
	if err != nil {
		return err
	}
	a.Net = &Net{Listeners: listeners}
	a.Net.Interfaces, err = parseInterfaces(r.section("interfaces"))
	a.Gaps.add("net (interfaces)", err)
	return nil
}

func (a *Audit) readSSH(r reading) (err error) {
	if a.SSH, err = parseSSH(r.section("ssh")); err != nil {
		return err
	}
	var listeners []Listener
	if a.Net != nil {
		listeners = a.Net.Listeners
	}
	a.RedFlags.judgeSSH(a.SSH, listeners)
	return nil
}

func (a *Audit) readDocker(r reading) error {
	if r.section("containers").absent() {
		return nil
	}
	containers, err := parseContainers(r.section("containers"))
	if err != nil {
		return err
	}
	a.Docker = &Docker{Containers: containers}
	if storage := r.section("storage"); a.Gaps.add("docker (df)", storage.failure()) {
		a.Docker.DF = storage.text()
	}
	a.RedFlags.judgeContainers(containers)
	return nil
}

func (a *Audit) readFirewall(r reading) {
	a.Firewall = parseFirewall(r, &a.Gaps)
	var containers []Container
	if a.Docker != nil {
		containers = a.Docker.Containers
	}
	if name := a.RedFlags.judgeFirewall(a.Firewall, containers); name != "" {
		a.RedFlags.OK = append(a.RedFlags.OK, name+" denies incoming connections by default")
	}
}
