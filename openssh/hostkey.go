package openssh

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	offendingKey = regexp.MustCompile(`(?m)^Offending (?:\S+ key|key for IP) in (.*:\d+)$`)
	sentKey      = regexp.MustCompile(`sent by the remote host is\s+(SHA256:[A-Za-z0-9+/]+)`)
	dialled      = regexp.MustCompile(`(?m)^debug1: Connecting to \S+ \[(\S+)\] port`)
)

// shownKey returns the type and fingerprint of the server's key, or as much of that as is known.
func (l leg) shownKey() string {
	return cmp.Or(lastMatch(serverHostKey, l.text), lastMatch(sentKey, l.text), l.asked.hostKey)
}

func (l leg) hostKeyFault() *Error {
	if !l.says("Host key verification failed") {
		// With checking off, ssh goes on past a changed or revoked key, but no longer with a password.
		if !l.says(keyChanged, keyRevoked) || !denied.MatchString(l.text) || l.says("Server accepts key") {
			return nil
		}
	}
	key, name := l.shownKey(), l.at.KnownHostsName()
	trust := l.client.trustCommand(l.config.Target, fingerprintText.FindString(key))
	switch {
	case l.says(keyRevoked, "revoked by file"):
		return l.fault(CauseRevokedHostKey, "the host key of "+name+" has been revoked: "+key,
			"Do not connect: the key may be stolen. The host's owner must give it a new one.", l.ssh("-v"))
	case l.says(keyChanged):
		problem := "the host key of " + name + " has changed, and is now " + key
		place := lastMatch(offendingKey, l.text)
		file := place[:max(0, strings.LastIndexByte(place, ':'))]
		if slices.Contains(l.at.KnownHostsFiles(), file) {
			problem += "; the old one is at " + place
		}
		return l.fault(CauseChangedHostKey, problem,
			"Either the host was rebuilt, or someone is intercepting the connection. Only if the user confirms that fingerprint, replace the key with ssh_known_hosts_fix or the command below.", trust)
	}
	problem := "the host key of " + name + " is not known: " + cmp.Or(key, "ssh did not show it")
	if l.says("Certificate invalid: ") {
		problem = "the host certificate of " + name + " is not valid, and its plain key is not known: " + key
	}
	return l.fault(CauseUnknownHostKey, problem, "If that fingerprint is right, add the key with ssh_known_hosts_fix or the command below.", trust)
}

// Standing is what known_hosts makes of a host's key.
type Standing string

// The standings. A revoked key is an error.
const (
	KeyKnown   Standing = "known"
	KeyUnknown Standing = "unknown"
	KeyChanged Standing = "changed"
)

// HostKey is the key that a server showed.
type HostKey struct {
	Standing          Standing
	Type, Fingerprint string
	// Entry is the text for known_hosts, as ssh itself writes it. It is empty for a known key, and
	// for a changed one until [Conn.FetchHostKey] has been called.
	Entry string
	// Names are those under which ssh looks the key up.
	Names []string
	// Address is the one that ssh connected to. It is empty behind a proxy.
	Address string
}

// CheckHostKey has ssh judge the key of hop, which is one of the connection's route. It makes one
// connection, offers that server no credentials and stores nothing.
func (c *Conn) CheckHostKey(ctx context.Context, hop *Config) (HostKey, error) {
	return c.meetHostKey(ctx, hop, hop.KnownHostsFiles())
}

// FetchHostKey fills in the Entry of a changed or scanned key, if the server proves that it holds that key.
func (c *Conn) FetchHostKey(ctx context.Context, hop *Config, key *HostKey) error {
	algorithm := strings.Replace(key.Type, "ssh-rsa", "rsa-sha2-512,rsa-sha2-256,ssh-rsa", 1)
	again, err := c.meetHostKey(ctx, hop, nil, "-o", "GlobalKnownHostsFile="+os.DevNull, "-o", "HostKeyAlgorithms="+algorithm)
	if err != nil {
		return err
	}
	if again.Fingerprint != key.Fingerprint || again.Entry == "" {
		return fmt.Errorf("%s showed the key %s and then %s, so nothing was changed. Several machines may share that name", hop.KnownHostsName(), key.Fingerprint, again.Fingerprint)
	}
	key.Entry = again.Entry
	return nil
}

func (c *Conn) meetHostKey(ctx context.Context, hop *Config, files []string, options ...string) (HostKey, error) {
	// ssh adds a new key to the first file of its list.
	inbox := c.link.newLogPath()
	defer func() { _ = os.Remove(inbox) }()
	list := append([]string{inbox}, files...)
	for i, file := range list {
		list[i] = quoteOption(escapePercent(file))
	}
	options = append(options, "-o", "UserKnownHostsFile="+strings.Join(list, " "), "-o", "StrictHostKeyChecking=accept-new", "-o", "UpdateHostKeys=no", "-o", "PreferredAuthentications=none")
	isHop := hop != c.Config
	if via := hop.Get("proxyjump"); isHop && via != "" {
		options = append(options, "-J", via)
	}
	trial := &link{client: c.link.client, folders: c.link.folders, config: hop}
	login, err := trial.newLogin(ctx, trial.newLogPath())
	if err != nil {
		return HostKey{}, err
	}
	e, reached, err := login.try(ctx, "SSH2_MSG_NEWKEYS sent", options...)
	if err != nil {
		return HostKey{}, err
	}
	key := HostKey{Standing: KeyKnown, Entry: readLog(inbox), Names: []string{hop.KnownHostsName()}}
	key.Type, key.Fingerprint, _ = strings.Cut(lastMatch(serverHostKey, e.log), " ")
	address := lastMatch(dialled, e.log)
	if !hop.proxied() {
		key.Address = address
	}
	if hop.Get("checkhostip") == "yes" && address != "" && address != hop.Get("hostname") {
		key.Names = append(key.Names, (&Config{Options: map[string][]string{"hostname": {address}, "port": hop.Options["port"]}}).KnownHostsName())
	}
	switch {
	case strings.Contains(e.log, keyChanged):
		key.Standing = KeyChanged
	case !reached && ctx.Err() != nil:
		return key, e.givenUp(ctx)
	case !reached:
		return key, diagnose(ctx, e)
	case key.Entry != "":
		key.Standing = KeyUnknown
	}
	return key, nil
}
