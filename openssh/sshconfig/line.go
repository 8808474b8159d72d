package sshconfig

import "strings"

// parseLine splits a line as ssh does: a keyword, an optional equals sign, then words that may be
// quoted, up to a word that starts with a hash.
func parseLine(raw string) Line {
	raw = strings.Trim(raw, " \t\r\n\f")
	if comment, ok := strings.CutPrefix(raw, "#"); ok {
		return Line{Comment: strings.TrimSpace(comment)}
	}
	end := strings.IndexAny(raw, " \t=")
	if end < 0 {
		end = len(raw)
	}
	line := Line{Keyword: strings.ToLower(strings.Trim(raw[:end], `"`))}
	rest := strings.TrimPrefix(strings.TrimLeft(raw[end:], " \t"), "=")
	for {
		rest = strings.TrimLeft(rest, " \t")
		if rest == "" {
			return line
		}
		if rest[0] == '#' {
			line.Comment = strings.TrimSpace(rest[1:])
			return line
		}
		var word string
		word, rest = cutWord(rest)
		line.Args = append(line.Args, word)
	}
}

func cutWord(text string) (word, rest string) {
	if end := strings.IndexAny(text, " \t\\\"'"); end < 0 {
		return text, ""
	} else if text[end] == ' ' || text[end] == '\t' {
		return text[:end], text[end:]
	}
	var out strings.Builder
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) &&
			(strings.IndexByte(`'"\`, text[i+1]) >= 0 || (quote == 0 && text[i+1] == ' ')):
			i++
			out.WriteByte(text[i])
		case quote == 0 && (c == ' ' || c == '\t'):
			return out.String(), text[i:]
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		default:
			out.WriteByte(c)
		}
	}
	return out.String(), ""
}

// volatile reports whether the line makes ssh's answer depend on more than the files that were read.
func (l Line) volatile() bool {
	for _, arg := range l.Args {
		arg = strings.ToLower(arg)
		switch l.Keyword {
		case "match":
			criterion, _, _ := strings.Cut(strings.TrimPrefix(arg, "!"), "=")
			if criterion == "exec" || criterion == "localnetwork" {
				return true
			}
		case "canonicalizehostname":
			return arg != "no" && arg != "false"
		case "include":
			if strings.Contains(arg, "%") || (strings.HasPrefix(arg, "~") && !strings.HasPrefix(arg, "~/")) {
				return true
			}
		}
	}
	return false
}
