package sshlog

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// keyOptionsPatience bounds the wait for a server that should name a key's options and does not.
const keyOptionsPatience = 3 * time.Second

var serverRelease = regexp.MustCompile(`remote software version OpenSSH_(?:for_Windows_)?(\d+)\.(\d+)`)

const keyOptions = "key options:"

// namesKeyOptions reports whether the server of a login will name its key's options, as sshd does from 7.7.
func namesKeyOptions(log string) bool {
	release := serverRelease.FindStringSubmatch(log)
	if release == nil || !usedKey(log) {
		return false
	}
	major, _ := strconv.Atoi(release[1])
	minor, _ := strconv.Atoi(release[2])
	return major*100+minor >= 707
}

// AwaitKeyOptions returns once a login's log shows whether its key has a forced command. The server says so
// only after the login, when a master has already opened its socket.
func AwaitKeyOptions(ctx context.Context, logPath string) {
	log := Read(logPath)
	if !namesKeyOptions(log) {
		return
	}
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < keyOptionsPatience; log = Read(logPath) {
		if strings.Contains(log, keyOptions) {
			return
		}
		time.Sleep(time.Millisecond + time.Since(began)/32)
	}
}

// usedKey is also true where a key was the first of several steps.
func usedKey(log string) bool {
	return strings.Contains(log, `using "publickey"`) || strings.Contains(log, "succeeded (publickey)") ||
		PassedStep(log, "publickey")
}

var forcedKey = regexp.MustCompile(`(?m)^debug1: Remote: .*key options:.* command\b|^debug1: Remote: Forced command`)

// ForcedCommand reports whether a login's log shows that its key has a forced command.
func ForcedCommand(log string) bool { return forcedKey.MatchString(log) }

// MayBeForced is also true where the log does not show that the key has none.
func MayBeForced(log string) bool {
	return log == "" || ForcedCommand(log) || (namesKeyOptions(log) && !strings.Contains(log, keyOptions))
}
