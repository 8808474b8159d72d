// Package sshlog reads what ssh writes to its log and its stderr.
package sshlog

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

// MaxRead is far more than a login writes, and bounds what a proxy can make us read.
const MaxRead = 256 << 10

// Words of ssh's that tell how far a login has come.
const (
	ProxyClosed    = " UNKNOWN port 65535"
	KeyChanged     = "REMOTE HOST IDENTIFICATION HAS CHANGED"
	KeyRevoked     = "REVOKED HOST KEY"
	LoggedIn       = "Authenticated to "
	PartialSuccess = "with partial success"
)

// Patterns for lines of the log.
var (
	// Method finds each way of authenticating that ssh has begun.
	Method = regexp.MustCompile(`(?m)^debug1: Next authentication method: (\S+)`)
	// HostKey finds the type and fingerprint of a server's key.
	HostKey = regexp.MustCompile(`(?m)^debug1: Server host (?:key|certificate): (\S+ SHA256:[A-Za-z0-9+/]+)`)
	// Dialled finds each address that ssh connected to.
	Dialled = regexp.MustCompile(`(?m)^debug1: Connecting to \S+ \[(\S+)\] port`)
	// Fingerprint finds that of any key.
	Fingerprint = regexp.MustCompile(`SHA256:[A-Za-z0-9+/]+`)
)

var (
	chatter = regexp.MustCompile(`^(debug\d: |OpenSSH_|Authenticated to |Transferred: |Bytes per second|Warning: Permanently added|@@@@|\*\* |` +
		`Pseudo-terminal will not|IT IS POSSIBLE THAT|Someone could be eaves|It is also possible that|Please contact your system|$)`)
	// echo is what each ssh says when the proxy beneath it has failed.
	echo         = regexp.MustCompile(`^(kex_exchange_identification: Connection closed by remote host|Killed by signal 1\.|.*` + ProxyClosed + `(: Broken pipe)?)$`)
	serverAccept = regexp.MustCompile(`(?m)^debug1: Server accepts key: (.*?) ?\S+ (SHA256:\S+)`)
	stepPassed   = regexp.MustCompile(`(?m)^Authenticated (?:using "(\S+)" )?` + PartialSuccess)
)

// Read returns the start of a log, or nothing if it cannot be read.
func Read(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, MaxRead))
	return strings.ReplaceAll(string(text), "\r", "")
}

// ReadEnd returns the last lines of a log that may be long.
func ReadEnd(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	// A shorter file stays at its start.
	_, _ = file.Seek(-16<<10, io.SeekEnd)
	text, _ := io.ReadAll(io.LimitReader(file, MaxRead))
	return string(text)
}

// Spoken returns the lines of text that ssh would have printed without -v, less its boilerplate.
func Spoken(text string) (said []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); !chatter.MatchString(line) {
			said = append(said, strings.Trim(line, "@ "))
		}
	}
	return said
}

// Words returns the end of what ssh, the servers and the proxies said.
func Words(stderr, log string) string {
	said := slices.Compact(Spoken(stderr + "\n" + log))
	if telling := slices.DeleteFunc(slices.Clone(said), echo.MatchString); len(telling) > 0 {
		said = telling
	}
	text := strings.Join(said[max(0, len(said)-12):], "\n")
	return strings.ToValidUTF8(text[max(0, len(text)-2000):], "\uFFFD")
}

// LastMatch returns the first group of pattern's last match, or "".
func LastMatch(pattern *regexp.Regexp, text string) string {
	matches := pattern.FindAllStringSubmatch(text, -1)
	if matches == nil {
		return ""
	}
	return matches[len(matches)-1][1]
}

// PassedStep reports whether the server accepted one of methods as a step of a login that has several.
func PassedStep(log string, methods ...string) bool {
	return slices.ContainsFunc(stepPassed.FindAllStringSubmatchIndex(log, -1), func(at []int) bool {
		if at[2] >= 0 {
			return slices.Contains(methods, log[at[2]:at[3]])
		}
		// Before 8.7 the line names no method.
		return slices.Contains(methods, LastMatch(Method, log[:at[0]]))
	})
}

// AcceptedKey names the last key that a server was willing to take.
func AcceptedKey(log string) string {
	matches := serverAccept.FindAllStringSubmatch(log, -1)
	if matches == nil {
		return ""
	}
	last := matches[len(matches)-1]
	return strings.TrimSpace(last[1] + " (" + last[2] + ")")
}
