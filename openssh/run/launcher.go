package run

import (
	"slices"

	"ssh-mcp/openssh/shell"
)

// Launcher returns a script that is to start cmd apart from any channel, with cmd's Dir and Sudo.
// The pieces of cmd's text follow args, which shows them to sudo's log and a server's audit.
//
// The script's stdin is one line and then cmd's input. A POSIX sh that evaluates the line becomes
// cmd's shell, set up as [Host.Run] would. That shell runs the script begin, with beginArg as $0 and
// perhaps no PATH, after its rc file and just before the command. Neither may hold a newline.
// Where the command cannot be set up and will not start, begin runs with "unready" as $1.
func (h *Host) Launcher(
	cmd Command, begin shell.Source, beginArg string, script shell.Source, args ...string,
) (Command, error) {
	if err := h.admit(&Command{Text: cmd.Text, Shell: cmd.Shell, Env: cmd.Env, Dir: cmd.Dir}); err != nil {
		return Command{}, err
	}
	if cmd.Dir != "" {
		var err error
		if cmd.Dir, err = h.Abs(cmd.Dir); err != nil {
			return Command{}, err
		}
	}
	// As under sudo, the shell is a new one and the locale has to be put back.
	f := frame{host: h, cmd: cmd, how: sudoShell}
	f.begin = shell.QuotePortable(h.sh) + " -c " + shell.QuotePortable(string(begin)) + " " + shell.QuotePortable(beginArg)
	launch, _, err := f.launch()
	if err != nil {
		return Command{}, err
	}
	line := asLine("PATH=${PATH%" + systemPath + "}; " + launch)

	launcher := h.Script(script, slices.Concat(args, chunks(cmd.Text))...)
	launcher.Dir, launcher.Sudo, launcher.Input = cmd.Dir, cmd.Sudo, append([]byte(line), cmd.Input...)
	return launcher, nil
}

// StopFunction defines the shell function stop_tree, which takes the arguments of stop.sh and prints its markers.
func StopFunction() shell.Source { return "stop_tree() (\n" + stopScript + "\n)\n" }
