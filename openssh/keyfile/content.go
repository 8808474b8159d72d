package keyfile

import (
	"bytes"
	"regexp"
	"sync"
)

// The line break may be escaped, as in JSON. Code that only looks for such a line does not match.
var privateKeyStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn])+[A-Za-z0-9]`)
})

// HoldsPrivate reports whether a file's content has a private key in it, for SSH or anything else.
func HoldsPrivate(content []byte) bool {
	return bytes.HasPrefix(content, []byte("PuTTY-User-Key-File")) ||
		(bytes.Contains(content, []byte("PRIVATE KEY")) && privateKeyStart().Match(content))
}
