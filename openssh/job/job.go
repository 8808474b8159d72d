// Package job runs commands that outlive the call, the connection and this process.
//
// All that is known of a job is in its folder on the host, which docs/jobs.md describes and later
// releases must go on reading. A supervising sh waits for the command and records its exit code.
package job

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"ssh-mcp/openssh/run"
	"ssh-mcp/openssh/shell"
)

var (
	//go:embed common.sh
	commonScript shell.Source
	//go:embed prepare.sh
	prepareScript shell.Source
	//go:embed start.sh
	startScript shell.Source
	//go:embed look.sh
	lookScript shell.Source
	//go:embed list.sh
	listScript shell.Source
	//go:embed kill.sh
	killScript shell.Source
)

// beginScript runs in the job's shell just before the command. It drops what the rc file printed, as a plain
// command's frame does, and lets start.sh return. With an argument, it reports that the command will not begin.
const beginScript shell.Source = `read -r pid <"$0/launcher" || exit; ` +
	`if [ "$1" ]; then kill -s USR1 "$pid"; else true >"$0/output.log"; kill -s KILL "$pid"; fi`

// rootPrefix starts the id of a job that only root may look at.
const rootPrefix = "root-"

var idForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]*$`)

// CheckID refuses what could name anything but a job's folder.
func CheckID(id string) error {
	if len(id) > 64 || !idForm.MatchString(id) {
		return fmt.Errorf("job id %.80q is unknown: an id has up to 64 letters, digits and dashes", id)
	}
	return nil
}

func newID(root bool) string {
	random := make([]byte, 4)
	_, _ = rand.Read(random)
	id := strconv.FormatInt(time.Now().UnixMilli(), 36) + "-" + hex.EncodeToString(random)
	if root {
		return rootPrefix + id
	}
	return id
}

func folder(host *run.Host) (string, error) {
	if host.Way == run.Verbatim {
		return "", fmt.Errorf("jobs need a POSIX shell, and this host is given commands as they are, because %s", host.Why)
	}
	if !strings.HasPrefix(host.Home, "/") || strings.Contains(host.Home, "\n") {
		return "", errors.New("jobs are kept in the remote home, and the host names none")
	}
	return strings.TrimSuffix(host.Home, "/") + "/.ssh-mcp/jobs", nil
}

// Start runs cmd as a job, and returns once its shell is set up and the command has begun. cmd.Timeout
// bounds only that. If the error is not nil, the id is still returned where the job may have begun.
func Start(ctx context.Context, host *run.Host, cmd run.Command) (id string, err error) {
	jobs, err := folder(host)
	if err != nil {
		return "", err
	}
	id = newID(cmd.Sudo)
	launcher, err := host.Launcher(cmd, beginScript, jobs+"/"+id, commonScript+prepareScript+startScript, jobs, id)
	if err != nil {
		return "", err
	}
	if cmd.Sudo && host.UID != 0 {
		// Made by root, the folder would be closed to the user's own jobs.
		if _, err := (script{source: prepareScript}).run(ctx, host, false); err != nil {
			return "", fmt.Errorf("the job was not started: %w", err)
		}
	}
	output, err := host.Output(ctx, launcher)
	switch answer := strings.TrimSpace(string(output.Stdout)); {
	case output.Outcome == run.NotRun:
		return "", err
	case err != nil:
		return id, fmt.Errorf("whether job %s began is unknown; ssh_job_status tells. While starting it, %w", id, err)
	case answer == "started":
		return id, nil
	case answer == "refused":
		return "", fmt.Errorf("the job was not started: %w", output.Failure())
	}
	err = fmt.Errorf("whether job %s began is unknown: its shell ended and never reported the start of the command. "+
		"A start-up file may have ended or replaced it; check before you repeat it", id)
	if len(output.Stderr) > 0 && output.ExitCode != 0 {
		err = fmt.Errorf("%w. It said: %w", err, output.Failure())
	}
	return id, err
}

// script is one of the scripts that follow common.sh.
type script struct {
	source shell.Source
	args   []string
	// waits is how long it may take beyond the host's timeout.
	waits time.Duration
}

func (s script) run(ctx context.Context, host *run.Host, sudo bool) ([]byte, error) {
	jobs, err := folder(host)
	if err != nil {
		return nil, err
	}
	cmd := host.Script(commonScript+s.source, append([]string{jobs}, s.args...)...)
	cmd.Sudo, cmd.Timeout = sudo, cmd.Timeout+s.waits
	output, err := host.Output(ctx, cmd)
	if err != nil {
		return nil, err
	}
	return output.Stdout, output.Failure()
}

// denied is what a script says of a job that it may not look at. Each goes first without sudo, so that
// only a root job that exists costs an entry in sudo's log.
const denied = "denied"

// ask runs a script about one job, as root if that is what the job needs.
func (s script) ask(ctx context.Context, host *run.Host, id string, isDenied func([]byte) bool) ([]byte, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	s.args = append([]string{id}, s.args...)
	answer, err := s.run(ctx, host, false)
	if err == nil && isDenied(answer) && strings.HasPrefix(id, rootPrefix) {
		if answer, err = s.run(ctx, host, true); err != nil {
			return nil, fmt.Errorf("job %s is root's: %w", id, err)
		}
	}
	if err == nil && isDenied(answer) {
		return nil, fmt.Errorf("the folder of job %s, under ~/.ssh-mcp/jobs, is closed to this user", id)
	}
	return answer, err
}

// Fate is what became of a request to stop a job.
type Fate string

// The fates.
const (
	Signalled   Fate = "signalled"
	Survived    Fate = "survived"
	Gone        Fate = "gone"
	NoPID       Fate = "nopid"
	NoSuchJob   Fate = "missing"
	Unconfirmed Fate = "no-answer"
)

// Kill stops a job's processes with signal, TERM or KILL, and follows TERM with KILL after three seconds.
// detail is the signal that ended the last of them, or the pids of those that survived.
func Kill(ctx context.Context, host *run.Host, id, signal string) (fate Fate, detail string, err error) {
	kill := script{source: run.StopFunction() + killScript, args: []string{signal}}
	answer, err := kill.ask(ctx, host, id, func(answer []byte) bool { return string(answer) == denied+"\n" })
	if err != nil {
		return "", "", err
	}
	word, detail, _ := strings.Cut(strings.TrimSpace(string(answer)), " ")
	switch fate := Fate(word); fate {
	case Signalled, Survived, Gone, NoPID, NoSuchJob:
		return fate, detail, nil
	default:
		return Unconfirmed, "", nil
	}
}
