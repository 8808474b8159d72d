package policy

import (
	"sync"
	"time"
)

// matchBudget bounds the time that the lists may spend on one call. JavaScript's patterns backtrack, so some of them
// never finish. A match cannot be interrupted and has the same limit, so the worst case is twice as long.
const matchBudget = time.Second

// Budget is the time that the lists have for one call, with all its commands and hosts. Only the time spent on checks
// counts, and not a login between two of them. The zero value is unspent.
type Budget struct {
	// mu is held for a whole check, so that concurrent hosts do not count each other's time.
	mu    sync.Mutex
	spent time.Duration
	// passed has the patterns that the commands have passed, since the profiles of a fleet tend to share theirs.
	passed map[passedLists]bool
}

type passedLists struct {
	whitelist, blacklist string
	foreign              bool
}

// Check applies [Lists.Check] to the call's commands, which must be the same each time. With a refusal, it returns the
// index of the command.
func (b *Budget) Check(lists Lists, commands []Command) (int, error) {
	return b.spend(passedLists{lists.Whitelist.shown, lists.Blacklist.shown, false}, commands, lists.check)
}

// CheckForeign is [Budget.Check] for [Lists.CheckForeign].
func (b *Budget) CheckForeign(lists Lists, commands []Command) (int, error) {
	return b.spend(passedLists{lists.Whitelist.shown, "", true}, commands, lists.checkForeign)
}

func (b *Budget) spend(lists passedLists, commands []Command, check func(Command, time.Time) error) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.passed[lists] || len(commands) == 0 {
		return 0, nil
	}
	began := time.Now()
	deadline := began.Add(matchBudget - b.spent)
	defer func() { b.spent += time.Since(began) }()
	for i, command := range commands {
		if err := check(command, deadline); err != nil {
			return i, err
		}
	}
	if b.passed == nil {
		b.passed = map[passedLists]bool{}
	}
	b.passed[lists] = true
	return 0, nil
}
