package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"ssh-mcp/openssh/doctor"
	"ssh-mcp/openssh/files"
	"ssh-mcp/openssh/run"
)

var testTool = define(spec[testInput, *testResult]{
	about: about{
		name: "ssh_test", title: "Test a connection", effect: reads,
		description: "Connect to a host, and give the time it took or the cause of the failure. ssh_diagnose checks more.",
	},
	handle: func(ctx context.Context, c *call, _ *testInput) (*testResult, error) {
		result, err := c.test(ctx, c.destination)
		if err == nil {
			c.note(result.doubt)
		}
		return result, err
	},
})

var diagnoseTool = define(spec[diagnoseInput, *diagnosis]{
	about: about{
		name: "ssh_diagnose", title: "Diagnose SSH", effect: reads, core: true,
		description: "Check ssh, its config, the agent and keys and, with a host, known_hosts, each jump host and one login. Suggests the commands that mend what it finds.",
	},
	handle: diagnose,
})

// patience is the timeout of a tool that takes no sudo.
type patience struct {
	Timeout millis `json:"timeout" min:"1" doc:"ms"`
}

func (p patience) callLimits() limits { return limits{Timeout: p.Timeout} }

type testInput struct {
	target
	patience
}

type testResult struct {
	record
	Account   string `json:"account"`
	LatencyMS *int64 `json:"latency_ms"    doc:"Of a new login, or of a round trip on one that was open"`
	Reused    bool   `json:"reused"`
	Key       string `json:"key,omitempty" doc:"The key that a new login used"`

	// mayForce says that any command could start a forced one.
	mayForce bool
	// doubt says why the open login may run no commands.
	doubt string
}

func (r *testResult) text() string {
	switch {
	case r.LatencyMS == nil:
		return "A login as " + r.Account + " is open. Its link was not tried, since any command sent to this host could act."
	case r.Reused:
		return fmt.Sprintf("Connected as %s: the login that was open answered in %d ms.", r.Account, *r.LatencyMS)
	case r.Key != "":
		return fmt.Sprintf("Connected as %s in %d ms, with the key %s.", r.Account, *r.LatencyMS, r.Key)
	}
	return fmt.Sprintf("Connected as %s in %d ms.", r.Account, *r.LatencyMS)
}

// test logs in. Where a login is open it makes a round trip, because a master answers even on a dead link.
func (c *call) test(ctx context.Context, d *destination) (*testResult, error) {
	wait, cancel := context.WithTimeout(ctx, c.limits().Timeout.or(defaultTimeout))
	defer cancel()
	conn, err := c.lease(wait, d)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	proof, err := conn.Prove(wait)
	if err != nil {
		return nil, err
	}
	result := &testResult{Account: account(conn.Config), Reused: proof.Reused, Key: proof.Key, mayForce: proof.MayForce}
	if proof.Reused {
		since := conn.Login().Since
		// Not connectTo, which would turn a RemoteCommand away.
		host, err := c.attach(wait, d, conn)
		if err != nil {
			return nil, err
		}
		if host.Way == run.Verbatim {
			if host.Advice != "" {
				result.doubt = "The account may run no commands: " + host.Why + ". " + host.Advice + "."
			}
			return result, nil
		}
		began = time.Now()
		if _, err := ping(ctx, host, c.limits().Timeout.or(defaultTimeout)); err != nil {
			return nil, err
		}
		result.Reused = since.Equal(conn.Login().Since)
	}
	result.LatencyMS = new(time.Since(began).Milliseconds())
	return result, nil
}

// ping runs true, and returns its exit code.
func ping(ctx context.Context, host *run.Host, timeout time.Duration) (int, error) {
	cmd := host.Command("true")
	cmd.Stdout, cmd.Stderr, cmd.Wait, cmd.Timeout = io.Discard, io.Discard, timeout, timeout
	ran, err := host.Run(ctx, cmd)
	return ran.ExitCode, err
}

type diagnoseInput struct {
	optionalTarget
	patience
}

type diagnosis struct {
	record
	Overall     doctor.Status  `json:"overall"     enum:"ok,warning,error"`
	Checks      []doctor.Check `json:"checks"`
	Suggestions []string       `json:"suggestions" doc:"Commands for the user's terminal, the most pressing first"`
}

func diagnose(ctx context.Context, c *call, in *diagnoseInput) (*diagnosis, error) {
	var report doctor.Report
	wait, cancel := context.WithTimeout(ctx, in.Timeout.or(defaultTimeout))
	defer cancel()
	if in.given() {
		d, err := c.resolve(wait, target(in.optionalTarget))
		if err != nil {
			return nil, err
		}
		c.server.checkRules(&report, d)
		if config := report.Examine(wait, c.server.ssh, &d.ssh); config != nil {
			success := ""
			tested, err := c.test(ctx, d)
			if err == nil {
				success = tested.text()
			}
			report.AddLogin(ctx, c.server.ssh, config, success, err)
			if err == nil && !tested.mayForce {
				c.checkShell(ctx, d, &report)
			}
		}
	} else {
		report.Examine(wait, c.server.ssh, nil)
		c.server.checkRules(&report, nil)
	}
	result := &diagnosis{Overall: report.Overall(), Checks: report.Checks, Suggestions: report.Commands}
	var failed []string
	for _, check := range report.Checks {
		if check.Status == doctor.Failed {
			failed = append(failed, check.Name)
		}
	}
	if failed != nil {
		return result, errors.New("these checks failed: " + strings.Join(failed, ", "))
	}
	return result, nil
}

// checkShell finds out afresh whether the account that has logged in can run anything.
func (c *call) checkShell(ctx context.Context, d *destination, report *doctor.Report) {
	timeout := c.limits().Timeout.or(defaultTimeout)
	wait, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := c.lease(wait, d)
	if err != nil {
		report.Fail("shell", err)
		return
	}
	run.Forget(conn)
	host, err := c.attach(wait, d, conn)
	if err == nil {
		host.Timeout = timeout
	}
	// Without a master, one more command would be one more login.
	if err == nil && host.Way != run.Verbatim && conn.Multiplexed() {
		_, err = ping(ctx, host, timeout)
	}
	switch {
	case err != nil:
		report.Fail("shell", err)
	case host.Way != run.Verbatim:
		report.Add("shell", doctor.OK, host.LoginShell+" runs commands")
	case host.Advice == "":
		report.Add("shell", doctor.OK, "commands go to this host exactly as written, because "+host.Why)
	case servesSFTP(wait, host):
		report.Add("shell", doctor.Warning, "files work through SFTP, but "+host.Why)
	case host.RunsNothing():
		report.Add("shell", doctor.Failed, host.Why+". "+host.Advice+".")
	default:
		report.Add("shell", doctor.Warning, host.Why+". "+host.Advice+".")
	}
}

func servesSFTP(ctx context.Context, host *run.Host) bool {
	// A start-up file that reads stdin keeps SFTP waiting for good.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_, err := files.LocateBySFTP(ctx, host, []string{"."})
	return err == nil
}

func (d *diagnosis) text() string {
	lines := []string{"Overall: " + string(d.Overall)}
	for _, check := range d.Checks {
		lines = append(lines, fmt.Sprintf("[%s] %s: %s", check.Status, check.Name, strings.ReplaceAll(check.Message, "\n", "\n  ")))
	}
	for _, command := range d.Suggestions {
		lines = append(lines, "Run: "+command)
	}
	return strings.Join(lines, "\n")
}
