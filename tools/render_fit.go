package tools

import (
	"fmt"
	"strings"

	"ssh-mcp/openssh/spool"
)

const (
	// maxErrorText is below the 10,000 characters past which Claude Code cuts the middle out of an error.
	maxErrorText = 9500
	// noteLines are kept free, as noteRoom is, by a tool that fits its own output.
	noteLines = 20
)

// textLimit is what a result's text may take. Its structure is bound by MaxOutput alone.
type textLimit struct {
	bytes int
	// lines is 0 if any number will do.
	lines int
}

func (c *call) textLimit(failure error) textLimit {
	limit := textLimit{c.server.settings.MaxOutput, c.server.settings.MaxLines}
	// The command line shows all of an error, and could not fetch the rest afterwards.
	if failure != nil && c.request != nil {
		limit.bytes = min(limit.bytes, maxErrorText)
	}
	return limit
}

// share returns how many times text fills the limit. Text fits if that is at most 1.
func (l textLimit) share(text string) float64 {
	share := float64(len(text)) / float64(l.bytes)
	if l.lines > 0 {
		share = max(share, float64(strings.Count(text, "\n")+1)/float64(l.lines))
	}
	return share
}

// without returns what is left of the limit beside text.
func (l textLimit) without(text string) textLimit {
	l.bytes = max(l.bytes-len(text), 64)
	if l.lines > 0 {
		l.lines = max(l.lines-strings.Count(text, "\n"), 4)
	}
	return l
}

// textRoom is what a tool that fits its own output may fill, so that render does not cut its text.
func (c *call) textRoom(failure error) textLimit {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.textLimit(failure).without(noteText(c.notes) + strings.Repeat("\n", noteLines))
	room.bytes = max(room.bytes-noteRoom, 256)
	if failure != nil {
		room = room.without(failure.Error())
	}
	return room
}

// pageLines returns how many lines a page may have when the caller asked for that many. 0 is any number.
func (c *call) pageLines(asked int) int {
	if room := c.textRoom(nil).lines; room > 0 && (asked == 0 || asked > room) {
		return room
	}
	return asked
}

// cut keeps both ends of text, since a failure's cause comes first and an outcome last. id holds all of it.
func (l textLimit) cut(text, id string) string {
	const layout = "%s[… %d bytes left out …]\n" +
		"%s[cut at %d of %d bytes; for the rest, call ssh_output with id %q and byte_offset %[4]d]"
	l = l.without(layout + strings.Repeat(" ", 64) + "\n\n\n")
	whole := []byte(text)
	head, tail := spool.CutEnd(whole, l.bytes*3/4), spool.CutStart(whole, l.bytes/4)
	if l.lines > 0 {
		head = firstLines(head, l.lines*3/4)
		lines := strings.SplitAfter(string(tail), "\n")
		tail = []byte(strings.Join(lines[max(0, len(lines)-1-l.lines/4):], ""))
	}
	leftOut := len(text) - len(head) - len(tail)
	return fmt.Sprintf(layout, endLine(string(head)), leftOut, endLine(string(tail)), len(head), len(text), id)
}
