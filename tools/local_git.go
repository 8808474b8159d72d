package tools

import (
	"cmp"
	"context"

	"ssh-mcp/openssh/doctor"
)

var gitCheckTool = define(spec[gitCheckInput, *gitCheck]{
	about: about{
		name: "ssh_git_check", title: "Check a Git host", effect: reads,
		description: "Log in to a Git host (GitHub, GitLab, Bitbucket, Gitea, Forgejo) and say which account the key belongs to.",
	},
	handle: checkGit,
})

type gitCheckInput struct {
	Host           string `json:"host"           role:"target" also:"profile"  default:"github.com" doc:"Or an alias"`
	User           string `json:"user"           role:"target" also:"username" doc:"Default: the config's, or git"`
	Port           int    `json:"port"           min:"1"       max:"65535"`
	PrivateKeyPath string `json:"privateKeyPath" role:"target"`
}

func (in *gitCheckInput) sshTarget() target {
	return target{Host: in.Host, Username: in.User, Port: in.Port, PrivateKeyPath: in.PrivateKeyPath}
}

type gitCheck struct {
	record
	Account         string  `json:"account"          doc:"The SSH user and address"`
	AuthenticatedAs *string `json:"authenticated_as" doc:"Null where the greeting names nobody"`
	Service         *string `json:"service"`
	Key             string  `json:"key,omitempty"`
	Greeting        string  `json:"greeting"`
}

func checkGit(ctx context.Context, c *call, _ *gitCheckInput) (*gitCheck, error) {
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	d := c.destination
	// A profile's secret is for the user that the profile leads to.
	if d.ssh.User == "" && (d.profile == nil || !d.profile.HasSecret()) {
		configured, err := c.server.ssh.ConfigSetsUser(ctx, d.ssh)
		if err != nil {
			return nil, err
		}
		if !configured {
			d.ssh.User = "git"
		}
	}
	conn, err := c.lease(ctx, d)
	if err != nil {
		return nil, err
	}
	greeting, err := doctor.Greet(ctx, conn)
	if err != nil {
		if user := conn.Config.Get("user"); d.ssh.User == "" && user != "git" {
			c.note("The user " + user + " comes from the ssh config. For a remote such as git@HOST, give user git.")
		}
		return nil, err
	}
	result := &gitCheck{Account: account(conn.Config), Key: greeting.Key, Greeting: c.validText([]byte(greeting.Text))}
	if greeting.Service == "" {
		c.note("The login was accepted, but its greeting is not that of a known Git host, so access to repositories is not shown.")
		return result, nil
	}
	if result.Service = &greeting.Service; greeting.Account != "" {
		result.AuthenticatedAs = &greeting.Account
	} else {
		c.note("The greeting names no account, as for a deploy key.")
	}
	return result, nil
}

func (r *gitCheck) text() string {
	text := "Logged in as " + r.Account
	if r.Key != "" {
		text += " with the key " + r.Key
	}
	if r.AuthenticatedAs != nil {
		text += "\nAuthenticated as " + *r.AuthenticatedAs
	}
	if r.Service != nil {
		text += "\nService: " + *r.Service
	}
	return text + "\nThe host said: " + cmp.Or(r.Greeting, "nothing")
}
