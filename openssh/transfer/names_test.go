package transfer

import "testing"

func TestNamesThatWindowsWouldTakeForOthers(t *testing.T) {
	for name, want := range map[string]bool{
		".": true, "a b/.hidden/é.txt": true, " lead": true,
		"config.": false, ".ssh /config": false, "a/.. /b": false, `..\up`: false, "file:stream": false,
		"why?": false, "new\nline": false,
	} {
		if got := suitsWindows(name); got != want {
			t.Errorf("suitsWindows(%q) = %v, want %v", name, got, want)
		}
	}
}
