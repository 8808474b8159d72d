package call

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// clause ends where a message goes on to a next step.
	clause   = regexp.MustCompile(`(?s).+?(?:[.;] +|\.?\n|, (?:or|as) |$)`)
	sentence = regexp.MustCompile(`(?s).+?(?:\.\s+|$)`)
	// toolName leaves out a part of a path, such as /etc/ssh/ssh_config.
	toolName = regexp.MustCompile(`(?:^|[ (])(ssh_\w+)`)
)

// Withheld are the names of the tools that exist and are not offered. No text of ours sends the model to one.
type Withheld []string

func (w Withheld) areNamedIn(text string) bool {
	return slices.ContainsFunc(toolName.FindAllStringSubmatch(text, -1), func(match []string) bool {
		return slices.Contains(w, match[1])
	})
}

// FromProse drops each sentence that names a withheld tool.
func (w Withheld) FromProse(text string) string {
	return strings.TrimSpace(sentence.ReplaceAllStringFunc(text, func(words string) string {
		if w.areNamedIn(words) {
			return ""
		}
		return words
	}))
}

// FromMessage drops each clause of an error or a note that names a withheld tool, but never the first, which says what
// happened. In a command for the user's shell, the name loses its prefix, which that command does without.
func (w Withheld) FromMessage(text string) string {
	if !w.areNamedIn(text) {
		return text
	}
	var kept string
	for i, words := range clause.FindAllString(text, -1) {
		switch {
		case strings.Contains(words, " call ssh_") && strings.Contains(words, " host="):
			kept += strings.Replace(words, " call ssh_", " call ", 1)
		case i == 0 || !w.areNamedIn(words):
			kept += words
		case !strings.HasSuffix(kept, "\n"):
			kept = withoutJoint(kept) + words[len(withoutJoint(words)):]
		}
	}
	return kept
}

// withoutJoint cuts off what would lead to a next clause.
func withoutJoint(words string) string {
	return strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(words, ", or "), ", as "), ".; \n")
}
