package args

// End is one side of a call that works on two hosts.
type End struct {
	// Input points to a struct like a tool's input: it embeds [Work], and its paths and commands have their roles.
	// It is nil for an end on this machine. Policy removes the guard's markers from its commands.
	Input any
	// ReadsOnly is set if the call changes nothing at this end, unless the end has a command.
	ReadsOnly bool
}

// TwoEnded is an input that names a host for each of its ends. Policy admits each end as a call of its own, before
// any is contacted. The input's own remote paths and commands then serve the audit log only.
type TwoEnded interface {
	// Ends returns the same pointers each time. If it returns none, the input is judged like any other.
	Ends() []End
}

// EndsOf returns an input's ends, if it has any.
func EndsOf(input any) []End {
	if in, ok := input.(TwoEnded); ok {
		return in.Ends()
	}
	return nil
}
