package openssh

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ssh-mcp/openssh/shell"
)

// diagnose names the cause of a failed login from what that login left behind, and from local
// files and the agent. It connects to no host.
func diagnose(ctx context.Context, e evidence) *Error {
	l := e.locate()
	if err := cmp.Or(l.hostKeyFault(), l.algorithmFault(ctx)); err != nil {
		return err
	}
	if err := l.authenticationFault(ctx); err != nil {
		return err
	}
	if err := cmp.Or(l.proxyFault(), l.networkFault(), l.closedFault()); err != nil {
		return err
	}
	return l.fault(CauseOther, "ssh failed", "Plain ssh shows more.", l.ssh("-v"))
}

var (
	notResolved = regexp.MustCompile(`(?i)could not resolve hostname|name or service not known|name resolution|nodename nor servname|no address associated|name does not resolve`)
	bannerLine  = regexp.MustCompile(`banner line \d+: (.+)`)
	disconnect  = regexp.MustCompile(`(?m)^Received disconnect from .* port \d+:\d+: *(.*)$`)
)

func (l leg) networkFault() *Error {
	address, reason, where := l.at.Address(), l.text, ""
	if l.from != nil {
		where = " from jump host " + l.from.Target.Host
		if match := forwardFailed.FindStringSubmatch(l.text); match != nil {
			reason = match[1]
		}
	}
	reason = strings.Join(spoken(reason), "\n")
	has := func(phrase string) bool { return strings.Contains(strings.ToLower(reason), phrase) }
	switch {
	case notResolved.MatchString(reason):
		return l.fault(CauseUnresolved, "the name "+l.at.Get("hostname")+" does not resolve"+where, l.trappedAlias()+"Check its spelling, the ssh config and the VPN.", l.ssh("-G"))
	case l.from != nil && has("refused by peer"):
		return l.fault(CauseNoForwarding, "jump host "+l.from.Target.Host+" did not open a connection to "+address,
			"The host may be down, or the jump host may bar forwarding. Its shared ControlMaster does not say which.", l.ssh("-v"))
	case l.from != nil && has("administratively prohibited"):
		return l.fault(CauseNoForwarding, "jump host "+l.from.Target.Host+" would not open a connection to "+address,
			"Its sshd must allow that: see AllowTcpForwarding and PermitOpen there, and the options of your key.", l.ssh("-v"))
	case has("connection refused"):
		return l.fault(CauseRefused, "the connection to "+address+where+" was refused", "Check the port, and that sshd is running. A firewall that has banned this address can refuse too.", l.ssh("-v"))
	case has("no route to host"), has("network is unreachable"), has("host is down"), has("host is unreachable"):
		next := "Check that the host is up, and the network and the VPN."
		if l.from == nil && has("no route to host") {
			next = localNetworkAdvice(macOSRelease(), l.at.Get("hostname"), l.text) + next
		}
		return l.fault(CauseNoRoute, "there is no route to "+address+where, next, l.ssh("-v"))
	case has("timed out"), has("timeout, server"):
		return l.fault(CauseTimedOut, "the connection timed out: "+l.standstill(), "Check the address, the firewall and the VPN, and whether the host is overloaded.", l.ssh("-v"))
	}
	return nil
}

// trappedAlias returns a sentence for a name that the config defines where ssh does not look.
func (l leg) trappedAlias() string {
	name := l.at.Target.Host
	for _, alias := range l.client.ConfigText().Aliases() {
		if alias.Trapped != nil && alias.Name == name {
			return alias.Advice() + " "
		}
	}
	return ""
}

// closedFault is for a server that hung up, or never spoke SSH.
func (l leg) closedFault() *Error {
	address, banner := l.at.Address(), lastMatch(bannerLine, l.text)
	const closed = "the connection was closed before the login"
	switch {
	case strings.Contains(banner, "MaxStartups"):
		return l.fault(CauseClosedEarly, closed+": too many logins are under way at "+address+" (its MaxStartups)", "Wait a few seconds, and try once more.", l.ssh("-v"))
	case strings.Contains(banner, "Not allowed at this time"):
		return l.fault(CauseClosedEarly, closed+": "+address+" is turning this address away, as a penalty for failed logins (PerSourcePenalties) or because it is full (MaxStartups)",
			"Do not retry at once. A penalty lasts from 15 seconds to 10 minutes: mend what made logins fail, and wait.", l.ssh("-v"))
	case banner != "" && !l.says(greeted), l.says("invalid format", "banner line contains invalid characters"):
		return l.fault(CauseNotSSH, fmt.Sprintf("what listens at %s does not speak SSH", address), "Check the port.", l.ssh("-v"))
	case !l.says("Connection closed", "Connection reset", "Received disconnect", "Broken pipe", "closed by remote host"):
		return nil
	case l.says(serviceAccepted):
		problem := "the server closed the connection during the login of user " + l.at.Get("user")
		if reason := lastMatch(disconnect, l.text); reason != "" {
			problem += fmt.Sprintf(", saying %q", reason)
		}
		return l.fault(CauseClosedEarly, problem, "The account may be locked, expired or barred, or the login took too long. The server's log has the reason.", l.ssh("-v"))
	}
	return l.fault(CauseClosedEarly, closed+" by "+address,
		"This address may be banned or penalised (fail2ban, hosts.deny, PerSourcePenalties), or sshd may be full (MaxStartups) or still starting. Wait a minute before one more try.", l.ssh("-v"))
}

var noAlgorithm = regexp.MustCompile(`no matching (.+?) found\. Their offer: (\S*)`)

func (l leg) algorithmFault(ctx context.Context) *Error {
	match := noAlgorithm.FindStringSubmatch(l.text)
	if match == nil {
		return nil
	}
	kind, offer := match[1], match[2]
	problem := fmt.Sprintf("this ssh and the server have no %s in common; the server offers %s", kind, offer)
	option := map[string]string{"key exchange method": "KexAlgorithms", "host key type": "HostKeyAlgorithms", "cipher": "Ciphers", "MAC": "MACs"}[kind]
	first := l.client.firstKnown(ctx, option, strings.Split(offer, ","))
	if first == "" {
		return l.fault(CauseNoAlgorithm, problem, "This ssh can turn none of those on. Upgrade the older side, or name another ssh in SSH_MCP_SSH.", l.ssh("-vv"))
	}
	return l.fault(CauseNoAlgorithm, problem,
		fmt.Sprintf("Upgrade the older side. Or, if the command below works and that algorithm is good enough, put `%s +%s` under its Host in the ssh config.", option, first), l.ssh("-o", option+"=+"+first))
}

// firstKnown returns the first of a server's algorithms that this ssh takes for option, or "".
func (c *Client) firstKnown(ctx context.Context, option string, offered []string) string {
	cmd, err := c.Command(ctx, "ssh", "-Q", option)
	if err != nil {
		return ""
	}
	output, _ := cmd.Output()
	known := strings.Fields(string(output))
	for _, algorithm := range offered {
		if slices.Contains(known, algorithm) {
			return algorithm
		}
	}
	return ""
}

// programMissing has the words of zsh and fish, of the Bourne shells and env, and of csh.
var programMissing = regexp.MustCompile(`(?m)^\S*(?:zsh|fish):.*(?:command not found|Unknown command|no such file or directory): (\S+)$|` +
	`(?:^\S*(?:sh|env)|[ :]\d+): (?:exec: )?([^\s:]+): (?:(?:command )?not found|No such file or directory)$|^(\S+): Command not found`)

// proxyFault is for a ProxyCommand that ended before any server spoke.
func (l leg) proxyFault() *Error {
	words := strings.Fields(l.at.Get("proxycommand"))
	if len(words) == 0 || l.says(greeted, "timed out during banner", "banner line") {
		return nil
	}
	match := programMissing.FindStringSubmatch(strings.Join(spoken(l.stderr), "\n"))
	if match == nil {
		return l.fault(CauseProxyFailed, "its ProxyCommand, which runs "+words[0]+", ended before the host answered",
			"Mend what it printed. It may need a fresh sign-in, or a variable that this server was not given.", l.ssh("-v"))
	}
	program := strings.Trim(match[1]+match[2]+match[3], `'"‘’`)
	problem := fmt.Sprintf("its ProxyCommand needs the program %s, which was not found (PATH is %s)", program, os.Getenv("PATH"))
	next := "Install it. If a terminal finds it, this server was given a shorter PATH: write its full path in the ProxyCommand."
	if path := findOffPath(program); path != "" {
		next = "It is at " + path + ": write that in the ProxyCommand, or add its folder to PATH in this server's settings."
	}
	return l.fault(CauseProxyMissing, problem, next, shell.Display("command", "-v", program))
}

// findOffPath looks where a terminal's PATH often leads and a desktop program's does not.
func findOffPath(program string) string {
	for _, dir := range []string{"/opt/homebrew/bin", "/usr/local/bin", "/snap/bin", "~/.local/bin", "~/bin", "~/go/bin", "~/.nix-profile/bin", "~/google-cloud-sdk/bin"} {
		if path, err := exec.LookPath(filepath.Join(ExpandHome(dir), filepath.Base(program))); err == nil {
			return path
		}
	}
	return ""
}
