package diagnose

import (
	"strings"
	"testing"
)

func TestLocalNetworkPermissionIsNamedOnlyWhereItApplies(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		release, hostname, dialled string
		want                       bool
	}{
		{"15.0", "192.168.1.20", "", true},
		{"26.1", "nas", "10.0.0.5", true},
		{"15.3.1", "pi.local", "2001:db8::1", true},
		{"15.1", "fe80::1%en0", "", true},
		{"15.1", "web.example.com", "203.0.113.9", false},
		{"15.1", "localhost", "127.0.0.1", false},
		{"14.7", "192.168.1.20", "", false},
		{"", "192.168.1.20", "", false},
	} {
		log := "debug1: Connecting to " + c.hostname + " [" + c.dialled + "] port 22.\n"
		advice := localNetworkAdvice(c.release, c.hostname, log)
		if strings.Contains(advice, "Local Network") != c.want {
			t.Errorf("for %+v the advice is %q", c, advice)
		}
	}
}
