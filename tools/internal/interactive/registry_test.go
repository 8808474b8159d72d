package interactive

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type countedCloser struct{ closes *atomic.Int32 }

func (c countedCloser) Close() { c.closes.Add(1) }

// Half an hour cannot pass in a test of the binary, so this runs the registry on a fake clock.
func TestTerminalClosesAfterThirtyMinutesUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var terminals registry[countedCloser]
		var closes atomic.Int32
		id, _ := terminals.add(terminalRule, "box", func(countedCloser) bool { return false }, func() (countedCloser, error) { return countedCloser{&closes}, nil })
		time.Sleep(29 * time.Minute)
		_, done, err := terminals.use(terminalRule, id)
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		done()
		time.Sleep(29 * time.Minute)
		if closes.Load() != 0 {
			t.Fatal("it was closed in a long call, or too soon after it")
		}
		time.Sleep(2 * time.Minute)
		if _, _, err := terminals.use(terminalRule, id); closes.Load() != 1 || err == nil || !strings.Contains(err.Error(), "30 minutes") {
			t.Errorf("it was closed %d times, and using it gave %v", closes.Load(), err)
		}
	})
}
