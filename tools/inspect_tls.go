package tools

import (
	"cmp"
	"context"
	"strings"
	"time"

	"ssh-mcp/openssh/inspect"
)

var tlsCheckTool = define(spec[tlsInput, *tlsResult]{
	about: about{
		name: "ssh_tls_check", title: "Check a TLS certificate", effect: reads,
		description: "Connect from the host to a TLS site and judge its certificate: expiry, name, chain, and certbot's reload hook.",
	},
	handle: checkTLS,
})

type tlsInput struct {
	access
	Domain         string `json:"domain"           role:"text" required:"true"`
	TLSPort        int    `json:"port"             default:"443" min:"1" max:"65535" doc:"Of TLS; ssh's is ssh_port"`
	SSHPort        int    `json:"ssh_port"         min:"1" max:"65535"`
	Address        string `json:"address"          role:"text" doc:"Connect here instead, asking for domain"`
	CheckRenewHook bool   `json:"check_renew_hook" default:"true"`

	request inspect.TLSRequest
}

func (in *tlsInput) validate() (err error) {
	in.Port = in.SSHPort
	in.request, err = inspect.TLSRequest{Domain: in.Domain, Address: in.Address, Port: in.TLSPort, RenewHook: in.CheckRenewHook}.Normalised()
	return err
}

type tlsResult struct {
	inspect.Certificate
	record
}

func checkTLS(ctx context.Context, c *call, in *tlsInput) (*tlsResult, error) {
	host, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	certificate, err := inspect.CheckTLS(ctx, host, in.Timeout.or(15*time.Second), in.request)
	if err != nil {
		return nil, err
	}
	c.adviseOnGaps(host, certificate.Gaps)
	return &tlsResult{Certificate: certificate}, nil
}

func (r *tlsResult) text() string {
	var t healthText
	through := ""
	if r.Address != "" {
		through = " at " + r.Address
	}
	t.line("%s port %d%s: %s", r.Domain, r.Port, through, strings.ToUpper(r.Verdict))
	t.lead(r.Attention, r.Gaps)
	if r.NotAfter != nil {
		t.line("Valid until: %s (%d days)\nNames: %s\nIssuer: %s", *r.NotAfter, *r.DaysUntilExpiry, r.SANText, *r.Issuer)
		t.line("Chain: %s\nProtocol: %s", *r.Chain, cmp.Or(r.Protocol, "unknown"))
	}
	switch {
	case r.RenewHookEvidence == "NO_LETSENCRYPT":
		t.line("Renewal: the host has no /etc/letsencrypt, so certbot does not renew it here")
	case r.RenewHookConfigured != nil && r.RenewHookEvidence != "":
		t.line("Renewal: %s", r.RenewHookEvidence)
	}
	return t.String()
}
