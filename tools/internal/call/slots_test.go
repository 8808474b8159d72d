package call

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQueueIsGivenUpOnlyWhenItStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlots()
		take := func(host string) (func(), error) { return s.take(t.Context(), host, time.Minute) }
		// Ten times as many calls as slots, so that the last waits far longer than its patience.
		failures := make(chan error)
		for range 1000 {
			go func() {
				release, err := take("moving")
				if err == nil {
					time.Sleep(50 * time.Second)
					release()
				}
				failures <- err
			}()
		}
		for range 1000 {
			if err := <-failures; err != nil {
				t.Error(err)
			}
		}
		if len(s.hosts) != 0 {
			t.Errorf("%d queues are left", len(s.hosts))
		}

		for range sharedSlots + slotsPerHost {
			if _, err := take("stuck"); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := take("stuck"); err == nil || !strings.Contains(err.Error(), "nothing was done") {
			t.Errorf("a call past the limit got %v", err)
		}
	})
}
