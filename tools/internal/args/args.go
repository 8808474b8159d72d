// Package args holds the arguments that many tools share. A tool's input embeds those that it takes.
package args

import (
	"math"
	"strings"
	"time"

	"ssh-mcp/openssh/run"
)

// DefaultTimeout bounds a wait, and the work, where a call gives no timeout.
const DefaultTimeout = 30 * time.Second

// Access is for a tool that works on a host: it names one, and takes sudo and timeout.
type Access struct {
	Target
	Limits
	View
}

// View is how a call wants its result in lean mode.
type View struct {
	Raw bool `json:"raw" hidden:"true"`
}

func (v View) wantsRaw() bool { return v.Raw }

// WantsRaw reports whether an input asks that nothing be folded.
func WantsRaw(input any) bool {
	in, ok := input.(interface{ wantsRaw() bool })
	return ok && in.wantsRaw()
}

// Work is [Access] for a tool that can also work as another user, or in a container.
type Work struct {
	Access
	Where
}

// Where leads from the login to another user or into a container. The server's instructions describe these arguments.
type Where struct {
	SudoUser  string `json:"sudo_user" role:"text"`
	Container string `json:"container" role:"text"`
}

// CallWhere lets [PlaceOf] find w in an input that embeds it.
func (w Where) CallWhere() Where { return w }

// Target names a host. The server's instructions describe these arguments once for all tools; only what a model needs
// in a client that drops those is repeated in each schema.
type Target struct {
	Host           string `json:"host"           role:"target" doc:"Alias, profile or user@host" lean:"bare"`
	Profile        string `json:"profile"        role:"target" lean:"hide"`
	Port           int    `json:"port"           min:"1"       max:"65535"   lean:"hide"`
	Username       string `json:"username"       also:"user"   role:"target" lean:"hide"`
	PrivateKeyPath string `json:"privateKeyPath" role:"target" lean:"hide"`
	Password       string `json:"password"       role:"secret" lean:"hide"`
}

// Targeted is an input that names one host. Policy resolves and admits that host before the handler runs.
type Targeted interface{ SSHTarget() Target }

// SometimesTargeted is a [Targeted] input that needs its host only for some actions.
type SometimesTargeted interface{ NeedsHost() bool }

// AboutJob is a [Targeted] input that names a job. One that this server started needs no host.
type AboutJob interface{ JobID() string }

// AboutChange is a [Targeted] input that may name a change. One that this server made on many hosts needs none of them.
type AboutChange interface {
	Targeted
	ChangeID() string
}

// SSHTarget makes an input that embeds t [Targeted].
func (t Target) SSHTarget() Target { return t }

// OptionalTarget is [Target] for a tool that needs a host only for some actions. Its handler resolves the host itself.
type OptionalTarget Target

// Given reports whether the call names a host.
func (t OptionalTarget) Given() bool { return t.Host != "" || t.Profile != "" }

// Limits say as whom a call works on a host, and for how long.
type Limits struct {
	Sudo    bool   `json:"sudo"`
	Timeout Millis `json:"timeout" min:"1" doc:"ms"`
}

// CallLimits lets [LimitsOf] find l in an input that embeds it. An input with other arguments for the same purpose
// defines the method itself.
func (l Limits) CallLimits() Limits { return l }

// LimitsOf returns an input's limits, which are zero if it has none.
func LimitsOf(input any) Limits {
	if in, ok := input.(interface{ CallLimits() Limits }); ok {
		return in.CallLimits()
	}
	return Limits{}
}

// PlaceOf returns where an input asks to work. One that takes more than sudo and [Where] has a method Place() run.Place.
func PlaceOf(input any) run.Place {
	if in, ok := input.(interface{ Place() run.Place }); ok {
		return in.Place()
	}
	var where Where
	if in, ok := input.(interface{ CallWhere() Where }); ok {
		where = in.CallWhere()
	}
	return where.In(run.Place{Sudo: LimitsOf(input).Sudo})
}

// In returns place with w's user and container.
func (w Where) In(place run.Place) run.Place {
	place.User, place.Container = strings.TrimSpace(w.SudoUser), strings.TrimSpace(w.Container)
	return place
}

// Placed is an input that has the last word on its place, once that of its workspace or profile has been added.
type Placed interface {
	FinalPlace(place run.Place) run.Place
}

// StartsShell is an input that runs the setup of its place even where it has no command.
type StartsShell interface{ StartsShell() }

// FindsPaths is an input with no path of its own, whose handler asks the path rules about those that it finds.
type FindsPaths interface{ FindsPaths() }

// Millis is a time as calls give it.
type Millis int64

// Or returns the time, or fallback if none was given. Centuries are cut short, so that they cannot overflow.
func (m Millis) Or(fallback time.Duration) time.Duration {
	if m == 0 {
		return fallback
	}
	return time.Duration(min(int64(m), math.MaxInt64/4/int64(time.Millisecond))) * time.Millisecond
}

// HarmlessToHost is embedded in the input of a tool that changes this machine only, such as a download.
// A readOnly profile allows such a tool; SSH_MCP_READ_ONLY does not.
type HarmlessToHost struct{}

func (HarmlessToHost) harmless() {}

// IsHarmlessToHost reports whether an input embeds [HarmlessToHost].
func IsHarmlessToHost(input any) bool {
	_, harmless := input.(interface{ harmless() })
	return harmless
}
