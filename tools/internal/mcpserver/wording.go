package mcpserver

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
)

// instructions must stay short: Codex repeats them in the description of every tool.
//
//go:embed instructions.txt
var instructions string

var (
	sentence = regexp.MustCompile(`(?s).+?(\.\s+|$)`)
	toolName = regexp.MustCompile(`ssh_\w+`)
)

// withoutMentions drops each sentence of text that names a withheld tool, so that the model is not sent to it.
func withoutMentions(text string, withheld []string) string {
	if len(withheld) == 0 {
		return text
	}
	isWithheld := func(name string) bool { return slices.Contains(withheld, name) }
	return strings.TrimSpace(sentence.ReplaceAllStringFunc(text, func(words string) string {
		if slices.ContainsFunc(toolName.FindAllString(words, -1), isWithheld) {
			return ""
		}
		return words
	}))
}
