package files

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// bulkFile is the size above which sftp moves a file's data while a script hashes it. sftp takes
	// half a dozen round trips to start, and then less processor time than a stream through this process.
	bulkFile = 8 << 20
	// bulkPatience is how long sftp may take to start. The script may hold the server's only session.
	bulkPatience = 3 * time.Second
)

// bulk returns a started sftp for a file, or nil if a stream is to carry it. sftp gets one try in a
// call, and only where sums will show that it reached the same file as the shell, and all of it.
func (f *shellFS) bulk(ctx context.Context, size int64, verify bool) *sftpFS {
	if size <= bulkFile || !verify || !f.Hashes() || f.host.Detour() != "" || !f.host.Multiplexed() || f.triedBulk {
		return nil
	}
	f.triedBulk = true
	ctx, cancel := context.WithTimeout(ctx, bulkPatience)
	defer cancel()
	if mover := (&sftpFS{access: f.access}); mover.open(ctx) == nil {
		return mover
	}
	return nil
}

// errNotByBulk is a failure of sftp that a stream may not share, or will explain better.
var errNotByBulk = errors.New("sftp could not move the file")

func bulkFailure(err error) error {
	if err == nil || WasCut(err) {
		return err
	}
	return errNotByBulk
}

// copyInBulk fetches the root with mover while the script hashes it.
func (s *shellSource) copyInBulk(ctx context.Context, mover *sftpFS, local string) (sum string, err error) {
	defer mover.Close()
	var r request
	r.add(`say hash; digest <"$path"; exit 0`)
	s.ask(&r)
	hashed := make(chan error, 1)
	go func() {
		for s.more() {
			sum = sumIn(s.Text())
		}
		hashed <- s.wait()
	}()
	if err = bulkFailure(mover.get(ctx, s.root.Name, local)); err != nil {
		s.stop()
		<-hashed
		return "", err
	}
	if err := <-hashed; !errors.Is(err, errUnhashed) {
		return sum, err
	}
	return "", nil
}

// putInBulk has mover add to the file that receive.sh is hashing, and meanwhile writes the content to hash.
func putInBulk(ctx context.Context, mover *sftpFS, w Write, part string, have int64, hash io.Writer) error {
	defer mover.Close()
	command := "put "
	if have > 0 {
		command = "reput "
	}
	mover.session.watchPut(w.report)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return bulkFailure(mover.do(ctx, command+quoteLocal(w.Origin.Name)+" "+quote(part))) })
	both.Go(func() error {
		_, err := Copy(io.MultiWriter(hash, Heartbeat(ctx, mover)), w.reader(0))
		return err
	})
	return both.Wait()
}
