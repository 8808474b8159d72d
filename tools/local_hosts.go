package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ssh-mcp/openssh/sshconfig"
	"ssh-mcp/tools/policy"
)

var hostsTool = define(spec[hostsInput, *hostsResult]{
	about: about{
		name: "ssh_hosts", title: "List hosts", effect: reads, local: true, core: true,
		description: "List the hosts that have a name here: profiles, and aliases of the ssh config with their comments. Connects nowhere.",
	},
	handle: listHosts,
})

// manyHosts is about as many as one result holds.
const manyHosts = 250

type hostsInput struct {
	Filter string `json:"filter" role:"text" doc:"Text in a name, address, user or comment; or a pattern such as web-*"`
}

type hostsResult struct {
	record
	Hosts []knownHost `json:"hosts"`
	Total int         `json:"total"`

	// all is for the text, which ssh_output pages through.
	all []knownHost
}

type knownHost struct {
	Name     string `json:"name"`
	Source   string `json:"source"             enum:"profile,ssh_config"`
	HostName string `json:"hostname,omitempty"`
	User     string `json:"user,omitempty"`
	Port     int    `json:"port,omitempty"`
	Comment  string `json:"comment,omitempty"`
}

// knownHosts lists the profiles and then the aliases that no profile hides. It runs nothing.
// Notes say what was left out, and why.
func (s *Server) knownHosts() (hosts []knownHost, notes []string, err error) {
	profiles, err := s.profiles.Load()
	if err != nil {
		return nil, nil, err
	}
	for _, name := range profiles.Names() {
		p, _, _ := profiles.Lookup(name)
		hosts = append(hosts, knownHost{Name: name, Source: "profile", HostName: p.Host, User: p.Username, Port: p.Port})
	}
	for _, broken := range profiles.Broken() {
		notes = append(notes, fmt.Sprintf("Profile %s is broken: %s", broken.Name, broken.Reason))
	}
	text := s.ssh.ConfigText()
	notes = append(notes, text.Flaws...)
	var trap *sshconfig.Line
	aliases := text.Aliases()
	hosts = slices.Grow(hosts, len(aliases))
	for _, alias := range aliases {
		if _, hidden, _ := profiles.Lookup(alias.Name); hidden {
			continue
		}
		if alias.Trapped == nil {
			port, _ := strconv.Atoi(alias.Port)
			hosts = append(hosts, knownHost{Name: alias.Name, Source: "ssh_config", HostName: alias.HostName, User: alias.User, Port: port, Comment: alias.Comment})
		} else if alias.Trapped != trap {
			trap = alias.Trapped
			notes = append(notes, alias.Advice())
		}
	}
	all := len(hosts)
	hosts = slices.DeleteFunc(hosts, func(host knownHost) bool { return !s.reachable(host.Name, host.Source == "profile") })
	if len(hosts) < all {
		notes = append(notes, fmt.Sprintf("%d more are not listed, because calls may not reach them; SSH_MCP_HOSTS decides that.", all-len(hosts)))
	}
	return hosts, notes, nil
}

func listHosts(ctx context.Context, c *call, in *hostsInput) (*hostsResult, error) {
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	verdict := make(chan error, 1)
	go func() { verdict <- c.server.ssh.CheckConfig(ctx) }()
	hosts, notes, err := c.server.knownHosts()
	if err != nil {
		return nil, err
	}
	if err := <-verdict; err != nil {
		c.note("ssh did not accept its config, so hosts may be missing here or fail: " + err.Error())
	}
	c.note(notes...)
	c.note(c.server.ruleFindings(nil)...)
	known := len(hosts)
	if filter := strings.ToLower(strings.TrimSpace(in.Filter)); filter != "" {
		patterns, _ := policy.ParseHostPatterns(filter)
		hosts = slices.DeleteFunc(hosts, func(host knownHost) bool {
			return !patterns.Match(host.Name) && !strings.Contains(strings.ToLower(host.line()), filter)
		})
	}
	// No entry is as short as this, so a list that is cut here is still too long, and render says so.
	const shortestEntry = 30
	result := &hostsResult{Hosts: hosts[:min(len(hosts), c.server.settings.MaxOutput/shortestEntry)], Total: len(hosts), all: hosts}
	if len(hosts) > manyHosts {
		c.note("filter narrows this list.")
	} else if len(hosts) == 0 && known > 0 {
		c.note(fmt.Sprintf("None of the %d known hosts matches the filter.", known))
	}
	return result, nil
}

func (h knownHost) line() string {
	line := h.Name
	if h.HostName != "" || h.User != "" || h.Port != 0 {
		line += "  "
		if h.User != "" {
			line += h.User + "@"
		}
		line += cmp.Or(h.HostName, h.Name)
		if h.Port != 0 {
			line += " port " + strconv.Itoa(h.Port)
		}
	}
	if h.Source == "profile" {
		line += "  (profile)"
	}
	if h.Comment != "" {
		line += "  # " + h.Comment
	}
	return line
}

func (r *hostsResult) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Hosts: %d\n", r.Total)
	for _, host := range r.all {
		text.WriteString(host.line() + "\n")
	}
	return text.String()
}
