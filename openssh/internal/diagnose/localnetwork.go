package diagnose

import (
	"net/netip"
	"strconv"
	"strings"

	"ssh-mcp/openssh/internal/sshlog"
)

// localNetworkAdvice returns sentences for "No route to host" where that is how macOS denies an app the local
// network, or "". release is that of macOS, such as "15.1", and empty on other systems.
func localNetworkAdvice(release, hostname, log string) string {
	major, _, _ := strings.Cut(release, ".")
	if number, _ := strconv.Atoi(major); number < 15 {
		return ""
	}
	local := strings.HasSuffix(strings.TrimSuffix(hostname, "."), ".local") || isLocalAddress(hostname)
	for _, match := range sshlog.Dialled.FindAllStringSubmatch(log, -1) {
		local = local || isLocalAddress(match[1])
	}
	if !local {
		return ""
	}
	return "On this macOS, that usually means that the app which started ssh-mcp lacks the Local Network permission, " +
		"above all if ssh works in Terminal. Have the user turn it on for that app in System Settings > " +
		"Privacy & Security > Local Network, and restart the app. "
}

func isLocalAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && (address.IsPrivate() || address.IsLinkLocalUnicast())
}
