// Package script is the one protocol between this program and the sh scripts that it runs on hosts.
//
// Start with [New]. A script declares its inputs as a struct, and finds each field in the shell variable that the
// field's tag names. It answers in records, which it starts with the function say of reply.sh and which a [Reader]
// splits. It decides by tests and exit codes, never by the wording of another program's error.
//
// A test runs shellcheck on each of [All], with no check turned off. So an input that a script does not use, or a
// variable that nothing sets, fails the build.
package script

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"ssh-mcp/openssh/shell"
)

//go:embed reply.sh
var replySource shell.Source

// Script is a POSIX sh program whose inputs are the fields of In.
type Script[In any] struct {
	source func() shell.Source
}

// New assembles a script from parts, in their order. Call it to initialise a package-level variable.
//
// Each field of In has a tag such as `sh:"target"`, or is a struct of such fields. A string arrives as it is, an
// integer in decimal, and a bool as "yes" or the empty text. One []string may have the tag `sh:"@"`, and is then "$@".
func New[In any](name string, parts ...shell.Source) *Script[In] {
	assemble := func() shell.Source { return join(assignments(reflect.TypeFor[In]())+replySource, parts) }
	Register(name, assemble)
	return &Script[In]{source: sync.OnceValue(func() shell.Source { return Compact(assemble()) })}
}

// Call is one run of a script. The values of its inputs travel as arguments, so they never become code.
type Call struct {
	Source shell.Source
	Args   []string
	// Marker starts each record of the reply. It is random, so no file's content can pass for a record.
	Marker string
}

// With returns a call of the script with these inputs.
func (s *Script[In]) With(in In) Call {
	// The marker travels in halves, so that no log or process list that a script may read holds it.
	head, tail := rand.Text()[:10], rand.Text()[:10]
	return Call{Source: s.source(), Args: append([]string{head, tail}, values(reflect.ValueOf(in))...), Marker: head + tail}
}

// assignments returns the lines that move the arguments into their variables.
func assignments(in reflect.Type) shell.Source {
	line, count := "marker=$1$2", 2
	for _, input := range inputsOf(in) {
		if input.name != rest {
			count++
			line += fmt.Sprintf(" %s=${%d}", input.name, count)
		}
	}
	return shell.Source(fmt.Sprintf("%s\nshift %d\n", line, count))
}

func join(first shell.Source, parts []shell.Source) shell.Source {
	for _, part := range parts {
		first += part
	}
	return first
}

// Compact drops comment lines, empty lines and indenting tabs, because a shell reads a request a byte at a time.
// A test shows that this changes the meaning of none of [All].
func Compact(source shell.Source) shell.Source {
	var kept strings.Builder
	for line := range strings.Lines(string(source)) {
		line = strings.TrimLeft(line, "\t")
		if line != "\n" && !strings.HasPrefix(line, "#") {
			kept.WriteString(line)
		}
	}
	return shell.Source(kept.String())
}

// registered is written only while packages are initialised.
var registered = map[string]func() shell.Source{}

// Register adds shell code to [All]. [New] calls it; call it yourself for code that is no script, such as the frame
// around a command. It must be called while packages are initialised.
func Register(name string, assemble func() shell.Source) {
	if registered[name] != nil {
		panic("two scripts are named " + name)
	}
	registered[name] = assemble
}

// All returns the program's shell code as assembled, by name.
func All() map[string]shell.Source {
	all := map[string]shell.Source{}
	for name, assemble := range registered {
		all[name] = assemble()
	}
	return all
}
