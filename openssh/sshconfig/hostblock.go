package sshconfig

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kevinburke/ssh_config"
)

// The ssh_config library reads Host blocks, with their patterns and comments. It gets one block at a time, rewritten,
// because it fails on a whole file for one Match exec, and reads tabs, quotes, # and ? differently from ssh.

// maxText bounds a pattern or a comment, since the library's time grows with the square of a line's length.
// A host's name cannot be longer.
const maxText = 1024

// hostBlock is a Host line and the comments that touch it.
type hostBlock struct {
	// names are the words without wildcards. They are kept from the library, which would compile a regular expression
	// for each of a config's thousands.
	names    map[string]bool
	patterns []*ssh_config.Pattern
	comments []string
}

// anyName is a pattern that cannot fail to compile.
var anyName, _ = ssh_config.NewPattern("*")

// decodeHost reads a Host line among the comment lines around it. It returns nil if the library cannot.
func decodeHost(lines []Line) *hostBlock {
	block := &hostBlock{names: map[string]bool{}}
	var text bytes.Buffer
	for _, line := range lines {
		for _, word := range line.Args {
			if !isPattern(word) {
				block.names[word] = true
			} else if word != "" && len(word) <= maxText {
				text.WriteString("Host " + spellPattern(word) + "\n")
			}
		}
		if line.Comment != "" && len(line.Comment) <= maxText {
			text.WriteString("#" + strings.ReplaceAll(line.Comment, "\r", " ") + "\n")
		}
	}
	if text.Len() == 0 {
		return block
	}
	decoded, err := ssh_config.DecodeBytes(text.Bytes())
	if err != nil {
		return nil
	}
	for i, host := range decoded.Hosts {
		// The first is the library's own "Host *", which holds what precedes a Host line.
		if i > 0 {
			block.patterns = append(block.patterns, host.Patterns...)
		}
		for _, node := range host.Nodes {
			if line, ok := node.(*ssh_config.Empty); ok {
				block.comments = append(block.comments, line.Comment)
			}
		}
	}
	return block
}

// matches reports whether ssh applies the block to name.
func (b *hostBlock) matches(name string) bool {
	host := ssh_config.Host{Patterns: b.patterns}
	if len(b.patterns) == 0 {
		return b.names[name]
	}
	if b.names[name] {
		// Only a negated pattern can still rule it out.
		host.Patterns = append(slices.Clip(b.patterns), anyName)
	}
	return host.Matches(spellName(name))
}

func isPattern(word string) bool {
	return word == "" || word[0] == '!' || strings.ContainsAny(word, "*?")
}

// spellName writes each byte as two hexadecimal digits and a comma. So no byte is syntax to the library, and its ?,
// which also matches nothing, has to match exactly one byte, as ssh's does.
func spellName(name string) string {
	const digits = "0123456789abcdef"
	spelt := make([]byte, 0, 3*len(name))
	for _, b := range []byte(name) {
		spelt = append(spelt, digits[b>>4], digits[b&15], ',')
	}
	return string(spelt)
}

var wildcardSpellings = strings.NewReplacer(spellName("*"), "*", spellName("?"), "??,")

// spellPattern is spellName for a pattern.
func spellPattern(pattern string) string {
	if negated, ok := strings.CutPrefix(pattern, "!"); ok {
		return "!" + wildcardSpellings.Replace(spellName(negated))
	}
	return wildcardSpellings.Replace(spellName(pattern))
}

// description joins the comments that are worth showing.
func (b *hostBlock) description() string {
	var shown []string
	for _, comment := range b.comments {
		if comment = strings.Trim(comment, "#=-* \t"); comment != "" && describes(comment) {
			shown = append(shown, comment)
		}
	}
	return strings.Join(shown, "; ")
}

var secretWords = []string{"passw", "passphrase", "pass:", "pass=", "pwd", "pw:", "pw=", "secret", "token"}

// describes reports whether a comment is worth showing. A line that was commented out is not, and
// one that may be a note of a password must not be.
func describes(comment string) bool {
	lower := strings.ToLower(comment)
	secret := slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(lower, word) })
	switch line := parseLine(comment); line.Keyword {
	case "host", "hostname", "user", "port", "identityfile":
		return !secret && len(line.Args) != 1
	case "proxyjump", "proxycommand", "localforward", "forwardagent":
		return false
	}
	return !secret
}
