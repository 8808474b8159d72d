//go:build extra

package main_test

import (
	"testing"

	"ssh-mcp/fixtures"
)

func TestExtraConformance(t *testing.T) {
	t.Parallel()
	conform(t, map[string]platform{
		"uutils-forky":   {server: fixtures.ServerOptions{Userland: fixtures.UutilsForky}},
		"sudo-rs-trixie": {server: fixtures.ServerOptions{Sudo: fixtures.SudoRsTrixie}},
		"sudo-rs-forky":  {server: fixtures.ServerOptions{Sudo: fixtures.SudoRsForky}},
	})
}
