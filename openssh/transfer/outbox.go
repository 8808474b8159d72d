package transfer

import (
	"errors"
	"io"
	"os"

	"ssh-mcp/openssh/files"
)

// errOutgrown ends the first plan of an upload at a file that is longer than it was listed. It may have been
// written anew, and its start alone is then no copy of it.
var errOutgrown = errors.New("a file grew after it was listed")

// outbox reads the files of an upload, and notes the sum of what it gave.
type outbox struct {
	meter
	local *localTree
	sums  map[string]string
	// takesGrown lets a file that has grown since the listing go at its listed size. grown names such files.
	takesGrown bool
	grown      []string
}

func (b *outbox) Send(e files.Entry, to io.Writer) error {
	_, err := b.read(e, to, func(string) error { return nil })
	return err
}

// read copies a file at its listed size, and then calls also with its path. It fails if the file was rewritten
// at any time between, and reports whether it has grown.
func (b *outbox) read(e files.Entry, to io.Writer, also func(local string) error) (grew bool, err error) {
	name := b.local.path(e.Name)
	source, err := openSource(name)
	if err != nil {
		return false, err
	}
	defer source.close()
	if source.opened.size > e.Size && !b.takesGrown {
		return false, errOutgrown
	}
	content := &io.LimitedReader{R: io.NewSectionReader(source, 0, e.Size), N: e.Size}
	b.sums[e.Name], err = files.SumFrom(io.TeeReader(content, io.MultiWriter(to, files.Tap(b.add))))
	if err != nil {
		return false, err
	} else if content.N > 0 {
		return false, files.At(name, files.ErrShrank)
	}
	if err := also(name); err != nil {
		return false, err
	}
	grew = source.isLongerThan(e.Size)
	if grew && (len(b.grown) == 0 || b.grown[len(b.grown)-1] != e.Name) {
		b.grown = append(b.grown, e.Name)
	}
	return grew, files.At(name, source.check())
}

func (b *outbox) Lend(e files.Entry, read func(local string) error) error {
	if grew, err := b.read(e, io.Discard, read); err != nil || !grew {
		return err
	}
	// How much of it was read is unknown. A copy holds still.
	still, err := os.CreateTemp("", "ssh-mcp-upload")
	if err != nil {
		return err
	}
	defer os.Remove(still.Name())
	if err := errors.Join(b.Send(e, still), still.Close(),
		os.Chtimes(still.Name(), e.Modified, e.Modified)); err != nil {
		return err
	}
	return read(still.Name())
}
