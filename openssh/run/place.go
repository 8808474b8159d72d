package run

// Place is where a command runs on a host. Its zero value is the login's user, in its home, with its variables.
type Place struct {
	// Sudo makes the user root.
	Sudo bool
	// Dir is the working directory. It may start with ~, or be relative to the home.
	Dir string
	Env map[string]string
}

// IsLogin reports whether the place is the one that plain ssh gives a command.
func (p Place) IsLogin() bool { return !p.Sudo && p.Dir == "" && len(p.Env) == 0 }

// At returns a copy of the host whose commands and jobs run at a place. Its scripts take only the user from that:
// they name absolute paths, and a caller's variables must not change which programs they run.
func (h *Host) At(place Place) *Host {
	moved := *h
	moved.Sudo, moved.dir, moved.env = place.Sudo, place.Dir, place.Env
	return &moved
}

// Place returns where the host's commands run.
func (h *Host) Place() Place { return Place{Sudo: h.Sudo, Dir: h.dir, Env: h.env} }

// At returns the command as it runs at a place.
func (c Command) At(place Place) Command {
	c.Sudo, c.Dir, c.Env = place.Sudo, place.Dir, place.Env
	return c
}
