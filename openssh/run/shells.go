package run

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"ssh-mcp/openssh/shell"
)

// family groups shells by what a frame can ask of them.
type family int

const (
	otherFamily family = iota
	// quietBourne reads no rc file for -c, so starting it afresh is exact and costs little.
	quietBourne
	bourne
	fish
	csh
)

var families = map[string]family{
	"sh": quietBourne, "dash": quietBourne, "ash": quietBourne,
	"bash": bourne, "zsh": bourne, "ksh": bourne, "ksh93": bourne, "mksh": bourne, "oksh": bourne,
	"fish": fish, "csh": csh, "tcsh": csh,
}

// interpreter is a shell with its options.
type interpreter struct {
	argv   []string
	family family
}

func loginInterpreter(program string) interpreter {
	return interpreter{argv: []string{program}, family: families[path.Base(program)]}
}

func (i interpreter) name() string { return path.Base(i.argv[0]) }

func (i interpreter) isBourne() bool { return i.family == bourne || i.family == quietBourne }

var (
	shellProgram = regexp.MustCompile(`^(/[\w.+-]+)*/?\w+$`)
	notASCII     = regexp.MustCompile(`[^[:ascii:]]+`)
	shellOption  = regexp.MustCompile(`^(-[eilux]+|--login|--norc|--noprofile)$`)
)

// parseShell admits only shells: any other program here would be a command that policy never saw.
func parseShell(text string) (interpreter, error) {
	words := strings.Fields(text)
	if len(words) == 0 || !shellProgram.MatchString(words[0]) || families[path.Base(words[0])] == otherFamily {
		return interpreter{}, fmt.Errorf("shell %q is not one of sh, dash, ash, bash, zsh, ksh, mksh, fish, csh and tcsh", text)
	}
	for _, option := range words[1:] {
		if !shellOption.MatchString(option) {
			return interpreter{}, fmt.Errorf("shell option %q is not one of -l, -i, -e, -u, -x, --login, --norc and --noprofile", option)
		}
	}
	chosen := interpreter{argv: words, family: families[path.Base(words[0])]}
	if chosen.family == quietBourne && len(words) > 1 {
		chosen.family = bourne
	}
	return chosen, nil
}

// mayLackPrintf reports whether the shell may be one of the Korn shells that have no printf of their own.
func (i interpreter) mayLackPrintf() bool {
	return i.name() == "mksh" || i.name() == "oksh" || i.name() == "ksh"
}

var nushellEscapes = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

// quote returns a line as one word for this shell.
func (i interpreter) quote(line string) string {
	if i.name() == "nu" {
		return `"` + nushellEscapes.Replace(line) + `"`
	}
	return shell.QuotePortable(line)
}

// hideEval returns a statement after which the shell's messages do not name the eval that a command runs in.
func (i interpreter) hideEval() string {
	if i.name() == "zsh" {
		return "unsetopt evallineno; "
	}
	return ""
}

// parcel returns value as it waits in the environment for takeVariable or takeDir. fish reads its
// environment before it has chosen a character set, so it gets a word in plain ASCII to evaluate.
func (i interpreter) parcel(value string) string {
	if i.family != fish {
		return value
	}
	quoted := strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace(value)
	return "'" + notASCII.ReplaceAllStringFunc(quoted, func(run string) string {
		escapes := []byte{'\''}
		for _, b := range []byte(run) {
			escapes = fmt.Appendf(escapes, `\X%02x`, b)
		}
		return string(escapes) + "'"
	}) + "'"
}

// takeVariable returns a statement for fish or csh that moves the environment variable from into name.
// Where that fails, fish runs orElse.
func (i interpreter) takeVariable(name, from, orElse string) string {
	if i.family == fish {
		return fmt.Sprintf(`eval "set -gx %s $%s"; or begin; %s; end; set -e %[2]s; `, name, from, orElse)
	}
	return fmt.Sprintf(`setenv %s $%s:q; unsetenv %[2]s; `, name, from)
}

// takeDir returns a statement that enters the folder that the environment variable from names.
// Where that fails, every shell but csh runs orElse.
func (i interpreter) takeDir(from, orElse string) string {
	switch i.family {
	case fish:
		return fmt.Sprintf(`eval "builtin cd $%s"; or begin; %s; end; set -e %[1]s; `, from, orElse)
	case csh:
		return fmt.Sprintf(`chdir $%s:q; unsetenv %[1]s; `, from)
	default:
		return fmt.Sprintf(`cd "$%s" || { %s; }; unset %[1]s; `, from, orElse)
	}
}
