package sshlog

import "testing"

func TestPassedStepsAreKnownInBothWordings(t *testing.T) {
	t.Parallel()
	const next = "debug1: Next authentication method: "
	for _, passed := range []string{"Authenticated with partial success.", `Authenticated using "password" with partial success.`} {
		log := next + "publickey\n" + next + "password\n" + passed + "\n" + next + "keyboard-interactive\n"
		if !PassedStep(log, "password") || PassedStep(log, "publickey", "keyboard-interactive") {
			t.Errorf("%q is not taken for the password's step alone", passed)
		}
	}
}
