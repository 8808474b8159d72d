package call

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var hunkHeader = regexp.MustCompile(`^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// MadeDiff returns the unified diff of a change that the call has asked for and made. In lean mode that has only the
// changed lines, below their path and number, and of a file that came or went only its length. Other lines stay.
func (c *Call) MadeDiff(diff string) string {
	if !c.IsLean() {
		return diff
	}
	var text strings.Builder
	var before, after string
	for lines := strings.SplitAfter(diff, "\n"); len(lines) > 0; {
		line := lines[0]
		lines = lines[1:]
		switch header := hunkHeader.FindStringSubmatch(line); {
		case strings.HasPrefix(line, "--- "):
			before = strings.TrimSuffix(line[len("--- "):], "\n")
		case strings.HasPrefix(line, "+++ "):
			after = strings.TrimSuffix(line[len("+++ "):], "\n")
		case header == nil:
			text.WriteString(line)
		default:
			h := hunk{before: before, after: after, old: numberIn(header[1]), start: numberIn(header[2]), fresh: numberIn(header[3])}
			length := h.length(lines)
			text.WriteString(h.changes(lines[:length]))
			lines = lines[length:]
		}
	}
	return text.String()
}

// numberIn reads a figure of a hunk's header, which leaves out a count of 1.
func numberIn(field string) int {
	number, _ := strconv.Atoi(cmp.Or(field, "1"))
	return number
}

// hunk is the header of one: the two names, its first line in the new file, and how many lines it has of each file.
type hunk struct {
	before, after     string
	start, old, fresh int
}

// length goes by the counts, since a changed line can look like a header.
func (h hunk) length(lines []string) (length int) {
	for left := h.old + h.fresh; length < len(lines) && (left > 0 || strings.HasPrefix(lines[length], `\`)); length++ {
		if strings.HasPrefix(lines[length], " ") {
			left -= 2
		} else if !strings.HasPrefix(lines[length], `\`) {
			left--
		}
	}
	return length
}

func (h hunk) changes(lines []string) string {
	if h.before == "/dev/null" {
		return fmt.Sprintf("%s: new, lines: %d\n", h.after, h.fresh)
	} else if h.after == "/dev/null" {
		return fmt.Sprintf("%s: deleted, lines: %d\n", h.before, h.old)
	}
	var text strings.Builder
	number, inChange := max(h.start, 1), false
	for _, line := range lines {
		if strings.HasPrefix(line, " ") || (strings.HasPrefix(line, `\`) && !inChange) {
			number, inChange = number+1, false
			continue
		}
		if !inChange {
			fmt.Fprintf(&text, "%s:%d\n", h.after, number)
		}
		inChange = true
		if strings.HasPrefix(line, "+") {
			number++
		}
		text.WriteString(line)
	}
	return text.String()
}
