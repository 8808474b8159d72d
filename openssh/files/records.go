package files

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"
)

// A script answers in records: a random marker, one of these tags, and a body that runs to the next marker.
const (
	tagEntry     = 'E' // see entryFormat
	tagLink      = 'L' // a name, NUL, and readlink's line
	tagRoot      = 'R' // pwd's line
	tagOffset    = 'O' // where the data starts
	tagData      = 'D' // a file's bytes, or a tar archive
	tagHash      = 'H' // a hasher's lines; the tag comes before it starts
	tagStage     = 'S' // the staging folder
	tagUnapplied = 'M' // why a mode or an owner was not set
	tagBackup    = 'B' // the path of a backup that was left
	tagCommit    = 'C' // from here on the target changes
	tagVerified  = 'V'
	tagWritten   = 'W'
	tagFailure   = 'F' // a word of refusals
	tagUnread    = 'N' // the same for one of several files
	tagRival     = 'K' // the claim that kept a commit from the lock
	tagSubject   = 'T' // the real path that the mounts are told for
	tagMounts    = 'U' // see mountTables.read
	tagSetgid    = 'G' // the group that a new destination inherits
	tagMissing   = 'X' // a program's complaint of a path that does not exist
	tagPulse     = 'P' // long work goes on
	tagWords     = '!' // a program's complaints
	tagExit      = 'Z' // the last record. An exit status can overtake the output, and outlive it on a link that is cut
	tagEnd       = '.' // of one answer
)

// records splits a script's output. As a reader it gives the body of the current record.
type records struct {
	from   *bufio.Reader
	marker []byte
	// body is how many of the buffered bytes are known to be no marker.
	body int
}

func (r *records) Read(p []byte) (int, error) {
	if r.body == 0 {
		window, err := r.from.Peek(max(len(r.marker), r.from.Buffered()))
		if err == nil {
			window, _ = r.from.Peek(r.from.Buffered())
		}
		if r.body = bytes.Index(window, r.marker); r.body < 0 && err == nil {
			r.body = len(window) - len(r.marker) + 1
		} else if r.body < 0 {
			r.body = len(window)
		}
		if r.body == 0 {
			return 0, io.EOF
		}
	}
	n, err := r.from.Read(p[:min(len(p), r.body)])
	r.body -= n
	return n, err
}

// next skips to the next record and returns its tag, or 0 at the end of the output.
func (r *records) next() byte {
	_, _ = io.Copy(io.Discard, r)
	_, _ = r.from.Discard(len(r.marker))
	tag, _ := r.from.ReadByte()
	return tag
}

// maxText bounds a record that holds no file's content. The longest is the sums of one command line's names.
const maxText = 4 << 20

func (r *records) text() string {
	body, _ := io.ReadAll(io.LimitReader(r, maxText))
	return string(body)
}

func (r *records) line() string { return strings.TrimSuffix(r.text(), "\n") }

func (r *records) number() int64 {
	number, _ := strconv.ParseInt(strings.TrimSpace(r.text()), 10, 64)
	return number
}

const sumLength = 64

// sumIn returns the hash at the start of a hasher's line, or nothing if that is no hash.
func sumIn(line string) string {
	if len(line) < sumLength || strings.Trim(line[:sumLength], "0123456789abcdef") != "" {
		return ""
	}
	return line[:sumLength]
}

// entryFormat is for stat: the mode in hex, size, uid, gid, the times, device, owner, group and name,
// with a slash between them, which only the name can hold.
// Owner and group are a lookup for each file, so they are left empty unless named is set.
func entryFormat(bsd, named bool) string {
	numbers, names, name := "%f/%s/%u/%g/%Y/%X/%d/", "%U/%G", "/%n"
	if bsd {
		numbers, names, name = "%Xp/%z/%u/%g/%m/%a/%d/", "%Su/%Sg", "/%N"
	}
	if !named {
		names = "/"
	}
	return numbers + names + name
}

var errGarbled = errors.New("the host's answer was garbled")

func (r *records) entry() (Entry, error) {
	fields := strings.SplitN(r.line(), "/", 10)
	if len(fields) < 10 {
		return Entry{}, errGarbled
	}
	mode, err := strconv.ParseUint(fields[0], 16, 32)
	var numbers [5]int64
	for i := range numbers {
		if err == nil {
			numbers[i], err = strconv.ParseInt(fields[i+1], 10, 64)
		}
	}
	if err != nil || numbers[0] < 0 {
		return Entry{}, errGarbled
	}
	e := Entry{
		Name: strings.TrimPrefix(fields[9], "./"), Kind: Other, Mode: uint32(mode & 0o7777), Size: numbers[0], UID: int(numbers[1]), GID: int(numbers[2]),
		Modified: time.Unix(numbers[3], 0), Accessed: time.Unix(numbers[4], 0), Device: fields[6], Owner: nameOrID(fields[7], fields[2]), Group: nameOrID(fields[8], fields[3]),
	}
	switch mode >> 12 {
	case 0o10:
		e.Kind = File
	case 0o04:
		e.Kind = Dir
	case 0o12:
		e.Kind = Link
	}
	return e, nil
}

func nameOrID(name, id string) string {
	if name == "UNKNOWN" {
		return id
	}
	return name
}

// lastReason returns the end of a program's last complaint, which is the system's own words. It is for people
// to read: a script gives a word of [refusals] for whatever is decided on.
func lastReason(words string) problem {
	words = strings.TrimSpace(words)
	words = words[strings.LastIndex(words, "\n")+1:]
	if at := strings.LastIndex(words, ": "); at >= 0 {
		words = words[at+2:]
	}
	words, _, _ = strings.Cut(words, " (os error ")
	return problem(words)
}
