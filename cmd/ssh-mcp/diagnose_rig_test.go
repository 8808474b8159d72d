package main_test

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ssh-mcp/fixtures"
	"ssh-mcp/fixtures/mcptest"
)

// diagnoseRig is a config that a test fills, and the settings of the server that reads it.
type diagnoseRig struct {
	*fixtures.Config
	options mcptest.Options
	client  *mcptest.Client
}

func newDiagnoseRig(t *testing.T, env ...string) *diagnoseRig {
	t.Helper()
	config := fixtures.NewConfig(t)
	return &diagnoseRig{Config: config, options: mcptest.Options{Config: config, Env: env}}
}

// start starts the server at its first use.
func (r *diagnoseRig) start(t *testing.T) *mcptest.Client {
	t.Helper()
	if r.client == nil {
		r.client = mcptest.Start(t, r.options)
	}
	return r.client
}

// call calls a tool on the alias.
func (r *diagnoseRig) call(t *testing.T, tool string, more ...mcptest.Args) mcptest.Result {
	t.Helper()
	args := mcptest.ExecArgs("", more...)
	delete(args, "command")
	return r.start(t).Call(t, tool, args)
}

// fails wants a command on the alias not to run, for a reason that holds the parts.
func (r *diagnoseRig) fails(t *testing.T, parts ...string) mcptest.Result {
	t.Helper()
	return r.start(t).Exec(t, "echo in").Failed(t, parts...)
}

func (r *diagnoseRig) works(t *testing.T) {
	t.Helper()
	r.start(t).Exec(t, "echo in").Prints(t, "in\n")
}

var diagnoseRunLine = regexp.MustCompile(`(?m)^Run: (.*)$`)

// suggested is the first command that a result suggests, as the user would run it: in a shell that
// has none of the server's settings.
func (r *diagnoseRig) suggested(t *testing.T, result mcptest.Result, env ...string) *exec.Cmd {
	t.Helper()
	match := diagnoseRunLine.FindStringSubmatch(result.Text)
	if match == nil {
		t.Fatalf("no command is suggested in:\n%s", result.Text)
	}
	cmd := exec.Command("sh", "-c", match[1])
	cmd.Dir = r.client.Home
	cmd.Env = append([]string{"PATH=" + fixtures.Path(), "HOME=" + r.client.Home, "GORACE=atexit_sleep_ms=0"}, env...)
	if r.options.User != nil {
		fixtures.RunAs(cmd, r.options.User.UID)
	}
	t.Cleanup(func() {
		for _, agent := range fixtures.Running("ssh-agent -a " + r.client.ControlDir) {
			fixtures.Kill(t, agent.PID)
		}
	})
	return cmd
}

// mend runs the suggested command, after which the very next call must work.
func (r *diagnoseRig) mend(t *testing.T, result mcptest.Result, env ...string) {
	t.Helper()
	fixtures.Output(t, r.suggested(t, result, env...))
	r.works(t)
}

// diagnoseAskpass returns the variables of a user's askpass that runs script, with the prompt in $1.
func diagnoseAskpass(t *testing.T, script string) []string {
	t.Helper()
	return []string{"SSH_ASKPASS=" + fixtures.WriteFile(t, fixtures.Dir(t)+"/askpass", "#!/bin/sh\n"+script+"\n", 0o755), "SSH_ASKPASS_REQUIRE=force"}
}

// diagnoseListener is an endpoint that is no SSH server: serve gets each connection.
func diagnoseListener(t *testing.T, serve func(net.Conn)) fixtures.Endpoint {
	t.Helper()
	at := diagnoseNobody(t)
	listener, err := net.Listen("tcp", at.HostPort())
	fixtures.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { serve(conn); _ = conn.Close() }()
		}
	}()
	return at
}

// diagnoseNobody is an endpoint at which nothing listens.
func diagnoseNobody(t *testing.T) fixtures.Endpoint {
	t.Helper()
	return fixtures.Endpoint{Address: "127.0.0.1", Port: fixtures.FreePort(), HostKey: fixtures.NewKey(t, "")}
}

// diagnoseOtherKey is the endpoint as it would be with another host key.
func diagnoseOtherKey(t *testing.T, at fixtures.Endpoint) fixtures.Endpoint {
	t.Helper()
	at.HostKey = fixtures.NewKey(t, "")
	return at
}

// diagnoseStaleSocket returns the socket of an agent that was killed.
func diagnoseStaleSocket(t *testing.T) string {
	t.Helper()
	agent := fixtures.NewAgent(t)
	fixtures.Kill(t, agent.PID)
	return agent.Socket
}

// diagnoseAuthorizedKey returns a new key that logs in as account.
func diagnoseAuthorizedKey(t *testing.T, account *fixtures.Account, passphrase string) fixtures.Key {
	t.Helper()
	key := fixtures.NewKey(t, passphrase)
	account.Authorize(t, key.Public)
	return key
}

// diagnoseOwnConfig makes the server run as a new account, whose ~/.ssh/config is the rig's.
func (r *diagnoseRig) ownConfig(t *testing.T, key fixtures.Key) *fixtures.Account {
	t.Helper()
	fixtures.NeedSandbox(t, fixtures.NeedsAccount)
	local := fixtures.NewAccount(t, fixtures.AccountOptions{})
	local.WriteFile(t, ".ssh/config", fixtures.ReadFile(t, r.Path), 0o600)
	fixtures.Must(t, os.Chown(key.Path, local.UID, local.UID))
	r.options.Config, r.options.User = nil, local
	return local
}

type diagnoseReport struct {
	Overall string
	Checks  []struct{ Name, Status, Message string }
	// Suggestions are commands.
	Suggestions []string
}

// want fails the test unless the checks are just these, each as "name=status".
func (d diagnoseReport) want(t *testing.T, overall string, checks ...string) {
	t.Helper()
	var got []string
	for _, check := range d.Checks {
		got = append(got, check.Name+"="+check.Status)
	}
	if d.Overall != overall || !slices.Equal(got, checks) {
		t.Errorf("got %s: %s\nwant %s: %s\n%+v", d.Overall, strings.Join(got, ", "), overall, strings.Join(checks, ", "), d)
	}
}
