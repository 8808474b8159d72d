package openssh

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// holdBackTime keeps a model's quick retries from getting the user's address banned.
const holdBackTime = 3 * time.Second

// failure is a failed login, kept in a file so that every process sees it.
type failure struct {
	Error *Error
	// Means describes the keys, the agent and known_hosts at the time. Once they change, a login is no repeat.
	Means string
}

func (l *link) recordFailure(ctx context.Context, err *Error) {
	record := failure{Error: err}
	if err.Cause.countsAgainstUs() {
		record.Means = l.loginMeans(ctx)
	}
	_ = l.makeRoomFor(failedSuffix)
	if text, jsonErr := json.Marshal(record); jsonErr == nil {
		_ = os.WriteFile(l.socket()+failedSuffix, text, 0o600)
	}
}

// lastFailure has no Error if the last login did not fail.
func (l *link) lastFailure() (last failure) {
	text, _ := os.ReadFile(l.socket() + failedSuffix)
	_ = json.Unmarshal(text, &last)
	return last
}

// heldBack returns the error of a login that failed a moment ago, or nil.
func (l *link) heldBack(ctx context.Context) error {
	if isOlder(l.socket()+failedSuffix, holdBackTime) {
		return nil
	}
	last := l.lastFailure()
	if last.Error == nil || !last.Error.Cause.countsAgainstUs() || last.Means != l.loginMeans(ctx) {
		return nil
	}
	last.Error.Next = strings.TrimSpace(fmt.Sprintf("%s (This login failed less than %v ago and was not repeated, because servers ban for that.)", last.Error.Next, holdBackTime))
	return last.Error
}

func (l *link) loginMeans(ctx context.Context) string {
	var stamp strings.Builder
	usual := l.client.FindAgent(ctx).Socket
	agents := map[string]bool{}
	for _, config := range l.config.Route() {
		for _, path := range slices.Concat(config.IdentityFiles(), config.CertificateFiles(), config.KnownHostsFiles()) {
			for _, path := range []string{path, path + ".pub"} {
				if info, err := os.Stat(path); err == nil {
					fmt.Fprintln(&stamp, path, info.Mode(), info.Size(), info.ModTime().UnixNano())
				}
			}
		}
		if socket, _ := config.agentSocket(usual); !agents[socket] {
			agents[socket] = true
			keys, _ := l.client.AgentKeys(ctx, Agent{Socket: socket})
			for _, key := range keys {
				fmt.Fprintln(&stamp, key.Fingerprint, key.Certificate)
			}
		}
	}
	return stamp.String()
}

// AllowRetry lifts the hold on failed logins, for a caller that has mended their cause.
func (c *Client) AllowRetry() {
	for _, link := range c.pool.all() {
		_ = os.Remove(link.socket() + failedSuffix)
	}
}
