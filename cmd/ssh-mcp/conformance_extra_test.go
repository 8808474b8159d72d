//go:build extra

package main_test

import (
	"testing"

	"ssh-mcp/fixtures"
)

func TestExtraConformance(t *testing.T) {
	t.Parallel()
	conform(t, map[string]platform{
		"uutils-trixie":  userland(fixtures.UutilsTrixie, "/trixie-rust-coreutils/", "stat", "mv", "dd", "du"),
		"uutils-forky":   userland(fixtures.UutilsForky, "/forky-rust-coreutils/", "stat", "mv", "dd", "du"),
		"sudo-rs-trixie": elevator(fixtures.SudoRsTrixie, "sudo", "/sudo-rs"),
		"sudo-rs-forky":  elevator(fixtures.SudoRsForky, "sudo", "/sudo-rs"),
	})
}

func TestExtraLogContent(t *testing.T) {
	t.Parallel()
	for _, userland := range []fixtures.Userland{fixtures.UutilsTrixie, fixtures.UutilsForky} {
		t.Run(string(userland), func(t *testing.T) {
			logContent(t, newHealthHost(t, fixtures.HostOptions{Server: fixtures.ServerOptions{Userland: userland}}))
		})
	}
}
