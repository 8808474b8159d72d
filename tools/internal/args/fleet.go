package args

import (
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
	Login       Target
	Concurrency int
	// MaxFailures, unless 0, is the number of failed hosts after which no more are started.
	MaxFailures int
}

// OnFleet is an input that names many hosts. Policy admits all of them before the handler runs, and one refusal
// refuses the call.
type OnFleet interface{ Fleet() Fleet }

// Check refuses more names, or longer ones, than a call may have.
func (f Fleet) Check() error {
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
