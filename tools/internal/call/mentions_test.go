package call

import "testing"

func TestAMessageLosesOnlyItsPointerToAWithheldTool(t *testing.T) {
	t.Parallel()
	withheld := Withheld{"ssh_stat", "ssh_known_hosts_fix"}
	for message, want := range map[string]string{
		"it is a file; ssh_stat describes one":                    "it is a file",
		"Denied. Check it with ssh_stat; sudo works as root":      "Denied; sudo works as root",
		"It is gone. ssh_stat tells more. Try ssh_ls.":            "It is gone. Try ssh_ls.",
		"Delete it first, or use ssh_stat.":                       "Delete it first.",
		"ssh_stat is refused; ssh_ls is not":                      "ssh_stat is refused; ssh_ls is not",
		"Not there; /srv/ssh_stat is another":                     "Not there; /srv/ssh_stat is another",
		"Changed\nRun: ssh-mcp call ssh_known_hosts_fix host=web": "Changed\nRun: ssh-mcp call known_hosts_fix host=web",
	} {
		if got := withheld.FromMessage(message); got != want {
			t.Errorf("%q becomes %q, not %q", message, got, want)
		}
	}
}
