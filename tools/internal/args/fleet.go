package args

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const (
	// MaxHosts is the most hosts of one call.
	MaxHosts = 1000
	// maxHostName is room for a user's name and the longest name in DNS.
	maxHostName = 1024
)

// Fleet is many hosts, and how to work through them.
type Fleet struct {
	// Hosts are names, patterns over the known hosts, and exclusions that start with "!".
	Hosts []string
	// Login has the port and the credentials for all of them.
	Login Target
	Pace
}

// Pace is how a call works through its hosts.
type Pace struct {
	// Concurrency is 0 if the call leaves it to the server.
	Concurrency int
	// MaxFailures, unless 0, is the number of failed hosts after which no more are started.
	MaxFailures int
}

// Many is embedded beside [Target] in the input of a tool that takes hosts in place of host. The server's instructions
// describe it.
type Many struct {
	Hosts       []string `json:"hosts"        max:"1000" role:"target"`
	Concurrency int      `json:"concurrency"  min:"0"    max:"1000" hidden:"true"`
	MaxFailures int      `json:"max_failures" min:"1"    hidden:"true"`
}

// CallMany lets [FleetOf] find m in an input that embeds it.
func (m Many) CallMany() Many { return m }

// OnFleet is an input that always names many hosts.
type OnFleet interface{ Fleet() Fleet }

// FleetOf returns the hosts of an input that names many. Policy admits all of them before the handler runs, and one
// refusal refuses the call.
func FleetOf(input any) (fleet Fleet, named bool) {
	switch in := input.(type) {
	case OnFleet:
		return in.Fleet(), true
	case interface {
		Targeted
		CallMany() Many
	}:
		many := in.CallMany()
		fleet = Fleet{Hosts: many.Hosts, Login: in.SSHTarget(), Pace: Pace{many.Concurrency, many.MaxFailures}}
		// Some clients send every argument, and an empty list beside host.
		return fleet, len(many.Hosts) > 0 || (many.Hosts != nil && !OptionalTarget(fleet.Login).Given())
	}
	return Fleet{}, false
}

// Check refuses more names, or longer ones, than a call may have.
func (f Fleet) Check() error {
	if OptionalTarget(f.Login).Given() {
		return errors.New("give host or hosts, not both")
	}
	// An item can be a list itself, which decoding has not counted. Spaces separate patterns too.
	count := 0
	for i, item := range f.Hosts {
		for name := range strings.FieldsFuncSeq(item, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			count++
			if count > MaxHosts {
				return fmt.Errorf("no host was contacted: hosts is over the limit of %d names and patterns", MaxHosts)
			}
			if len(name) > maxHostName {
				return fmt.Errorf("no host was contacted: a name in hosts[%d] is over the limit of %d bytes", i, maxHostName)
			}
		}
	}
	return nil
}
