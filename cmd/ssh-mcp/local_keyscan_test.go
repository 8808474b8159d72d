package main_test

import (
	"context"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

func TestKnownHostsFixShowsEachKeyType(t *testing.T) {
	t.Parallel()
	const fix, strict = "ssh_known_hosts_fix", "StrictHostKeyChecking yes"
	account := fixtures.NewAccount(t, fixtures.AccountOptions{})
	rsa := diagnoseKeygen(t, fixtures.Dir(t)+"/rsa", "-t", "rsa", "-b", "2048", "-N", "")
	ecdsa := diagnoseKeygen(t, fixtures.Dir(t)+"/ecdsa", "-t", "ecdsa", "-N", "")
	others := []string{"ssh-rsa " + rsa.Fingerprint(t), "ecdsa-sha2-nistp256 " + ecdsa.Fingerprint(t)}
	byECDSA := mcptest.Args{"fingerprint": ecdsa.Fingerprint(t)}
	newServer := func(t *testing.T) *fixtures.Server {
		lines := []string{"HostKey " + rsa.Path, "HostKey " + ecdsa.Path}
		if diagnoseHasPenalties(t) {
			lines = append(lines, "PerSourcePenalties yes")
		}
		return fixtures.NewServer(t, fixtures.ServerOptions{Config: lines})
	}
	diagnoseEach(t, map[string]func(*testing.T, *diagnoseRig){
		"new": func(t *testing.T, r *diagnoseRig) {
			server := newServer(t)
			r.AddUnknown(fixtures.Alias, server.Endpoint, account, strict)
			r.call(t, fix).OK(t, append(others, "ssh-ed25519 "+server.HostKey.Fingerprint(t))...)
			r.call(t, fix).OK(t, "known already")
			if got := server.Connections(); got != 4 {
				t.Errorf("%d connections, want three and then one", got)
			}
			r.call(t, fix, byECDSA).OK(t, "known already", "does not vouch")
			mcptest.Lacks(t, fixtures.ReadFile(t, r.KnownHosts), "ecdsa", "ssh-rsa")
			r.works(t)
		},
		"new, confirmed by another type": func(t *testing.T, r *diagnoseRig) {
			r.AddUnknown(fixtures.Alias, newServer(t).Endpoint, account, strict)
			r.call(t, fix, mcptest.Args{"fingerprint": account.Key.Fingerprint(t)}).Failed(t, others...)
			r.call(t, fix, mcptest.Args{"fingerprint": rsa.Fingerprint(t)}).OK(t, "Added")
			mcptest.Lacks(t, fixtures.ReadFile(t, r.KnownHosts), "ed25519")
			r.works(t)
		},
		"changed, confirmed by another type": func(t *testing.T, r *diagnoseRig) {
			r.Add(fixtures.Alias, diagnoseOtherKey(t, newServer(t).Endpoint), account, strict)
			r.fails(t, "has changed")
			r.call(t, fix).Failed(t, others...)
			mcptest.Lacks(t, r.call(t, fix, byECDSA).OK(t, "Replaced").Text, "HostKeyAlgorithms")
			mcptest.Lacks(t, fixtures.ReadFile(t, r.KnownHosts), "ed25519")
			r.works(t)
		},
		"changed, confirmed by the user": func(t *testing.T, r *diagnoseRig) {
			r.Add(fixtures.Alias, diagnoseOtherKey(t, newServer(t).Endpoint), account, strict)
			r.options.Elicit = func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				mcptest.Contains(t, request.Params.Message, others...)
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
			}
			r.fails(t, "has changed")
			r.call(t, fix).OK(t, "Replaced")
			r.works(t)
		},
		"the config prefers another type": func(t *testing.T, r *diagnoseRig) {
			order := "HostKeyAlgorithms ssh-ed25519,ecdsa-sha2-nistp256"
			r.AddUnknown(fixtures.Alias, newServer(t).Endpoint, account, strict, order)
			mcptest.Lacks(t, r.call(t, fix, byECDSA).OK(t, "first in HostKeyAlgorithms").Text, "ssh-rsa")
		},
		"behind a proxy": func(t *testing.T, r *diagnoseRig) {
			server := newServer(t)
			r.Add("bastion", fixtures.NewServer(t, fixtures.ServerOptions{}).Endpoint, account)
			r.AddUnknown(fixtures.Alias, server.Endpoint, account, strict, "ProxyJump bastion")
			mcptest.Lacks(t, r.call(t, fix).OK(t, "Added").Text, others...)
			if got := server.Connections(); got != 1 {
				t.Errorf("%d connections", got)
			}
		},
	})
}
