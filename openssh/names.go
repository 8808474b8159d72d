package openssh

import (
	"errors"
	"os"

	"ssh-mcp/openssh/askpass"
	"ssh-mcp/openssh/internal/agent"
	"ssh-mcp/openssh/internal/diagnose"
	"ssh-mcp/openssh/internal/failure"
	"ssh-mcp/openssh/internal/local"
	"ssh-mcp/openssh/internal/login"
	"ssh-mcp/openssh/internal/target"
)

// This file gives callers the names of the internal packages. Their documentation is there.

type (
	// Target is where to log in, and as whom. What is empty comes from the ssh config.
	Target = target.Target
	// Secret is text that prints and logs as a mask.
	Secret = target.Secret
	// Config is what ssh -G says of a target.
	Config = target.Config
	// Agent is the ssh-agent that a login uses.
	Agent = agent.Agent
	// Person is someone who attends a login.
	Person = login.Person
	// Error is a failure to reach a host. Unless MayStart is set, nothing ran there.
	Error = failure.Error
	// Cause is the kind of a failure to connect.
	Cause = failure.Cause
)

// The causes that an [Error] can have.
const (
	CauseBadTarget      = failure.CauseBadTarget
	CauseNoClient       = failure.CauseNoClient
	CauseNoAccount      = failure.CauseNoAccount
	CauseLocal          = failure.CauseLocal
	CauseConfig         = failure.CauseConfig
	CausePermissions    = failure.CausePermissions
	CauseRemoteCommand  = failure.CauseRemoteCommand
	CauseProxyMissing   = failure.CauseProxyMissing
	CauseProxyFailed    = failure.CauseProxyFailed
	CauseUnresolved     = failure.CauseUnresolved
	CauseRefused        = failure.CauseRefused
	CauseTimedOut       = failure.CauseTimedOut
	CauseNoRoute        = failure.CauseNoRoute
	CauseNoForwarding   = failure.CauseNoForwarding
	CauseNotSSH         = failure.CauseNotSSH
	CauseClosedEarly    = failure.CauseClosedEarly
	CauseNoAlgorithm    = failure.CauseNoAlgorithm
	CauseUnknownHostKey = failure.CauseUnknownHostKey
	CauseChangedHostKey = failure.CauseChangedHostKey
	CauseRevokedHostKey = failure.CauseRevokedHostKey
	CauseNoKey          = failure.CauseNoKey
	CauseKeyUnusable    = failure.CauseKeyUnusable
	CauseKeyEncrypted   = failure.CauseKeyEncrypted
	CauseKeyRejected    = failure.CauseKeyRejected
	CauseTooManyKeys    = failure.CauseTooManyKeys
	CauseCertificate    = failure.CauseCertificate
	CauseStaleAgent     = failure.CauseStaleAgent
	CauseWrongPassword  = failure.CauseWrongPassword
	CauseNeedsPerson    = failure.CauseNeedsPerson
	CauseWaiting        = failure.CauseWaiting
	CauseBusy           = failure.CauseBusy
	CauseLinkLost       = failure.CauseLinkLost
	CauseOther          = failure.CauseOther
)

// The values of [Agent.Source] that callers tell apart.
const (
	SourceConfig  = agent.SourceConfig
	SourceStarted = agent.SourceStarted
)

var (
	// ErrNoAgent is for an [Agent] that is not there.
	ErrNoAgent = agent.ErrNoAgent
	// ErrPasswordInName refuses a name that seems to hold a password, and does not repeat it.
	ErrPasswordInName = target.ErrPasswordInName
	// Home returns the folder that ssh means by ~: the password database's, whatever HOME says.
	Home = local.Home
)

// ExpandHome makes a local path that starts with ~ absolute, as the user's shell would.
func ExpandHome(path string) string { return local.ExpandHome(path) }

// SplitUser splits user@host as ssh does, and takes the brackets off an IPv6 address.
func SplitUser(destination string) (user, host string) { return target.SplitUser(destination) }

// HoldsPassword reports whether destination has the form user:password@host, in a URL or not.
func HoldsPassword(destination string) bool { return target.HoldsPassword(destination) }

// KeyTooOpen reports whether ssh ignores the key at path for its permissions.
func KeyTooOpen(path string) bool { return local.KeyTooOpen(path) }

// PrivateCommand returns the command that makes a key's file the user's alone.
func PrivateCommand(path string) string { return diagnose.PrivateCommand(path) }

// UsersAskpass returns an answerer that runs the user's SSH_ASKPASS, or nil if they have none.
func UsersAskpass() askpass.Answerer { return login.UsersAskpass() }

// OpenPTY returns the two sides of a new pty, ours and the one for ssh. Neither blocks.
func OpenPTY(cols, rows int) (ours, theirs *os.File, err error) { return local.OpenPTY(cols, rows) }

// ResizePTY sets the size of a pty, which ssh passes on to the host.
func ResizePTY(ours *os.File, cols, rows int) error { return local.ResizePTY(ours, cols, rows) }

// IsRejection reports whether err is a login that will fail the same way until someone acts, and that
// servers ban for when it is repeated.
func IsRejection(err error) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && failed.Cause.Rejected()
}
