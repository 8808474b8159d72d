package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"ssh-mcp/openssh/files"
)

// Upload copies job.Local to job.Remote. The report has its paths also after a failure.
func Upload(ctx context.Context, remote files.FS, job Job) (Report, error) {
	report := Report{Local: job.Local, Remote: job.Remote}
	root, err := CheckUpload(job)
	if err != nil {
		return report, err
	}
	if root.Kind == files.Dir {
		return replanned(func() (Report, error) { return uploadTree(ctx, remote, root, job) })
	}
	if !strings.HasSuffix(job.Remote, "/") {
		if err = uploadFile(ctx, remote, root, job, &report); !errors.Is(err, files.ErrIsDir) {
			return report, err
		}
	}
	report.Remote = strings.TrimRight(job.Remote, "/") + "/" + filepath.Base(job.Local)
	if err = job.Rules.RemoteLink(report.Remote); err == nil {
		err = uploadFile(ctx, remote, root, job, &report)
	}
	return report, err
}

// CheckUpload returns what job.Local leads to, if that can be uploaded.
func CheckUpload(job Job) (files.Entry, error) {
	root, err := locate(job.Local)
	switch {
	case err != nil:
		return root, err
	case root.Kind == "":
		err = errors.New("there is no such file or directory on this machine")
	case root.Kind == files.Other:
		err = files.ErrSpecial
	default:
		err = job.checkKind(root)
	}
	return root, files.At(job.Local, err)
}

func uploadFile(ctx context.Context, remote files.FS, e files.Entry, job Job, report *Report) error {
	file, err := os.Open(e.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	e.Mode &= 0o777
	write := files.Write{
		Path: report.Remote, Content: file, Size: e.Size, Origin: &e, Placement: files.Replace,
		Mode: job.Mode, Owner: job.Owner, Verify: job.Verify, Exclusive: !job.Overwrite,
		Progress: func(done int64) { job.Progress(done, e.Size) },
	}
	if job.InPlace {
		write.Placement = files.InPlace
	}
	receipt, err := remote.Write(ctx, write)
	if report.Notes = receipt.Notes; err != nil {
		return files.At(report.Remote, err)
	}
	report.Bytes, report.Resumed = e.Size, receipt.Resumed
	report.Verdict, report.Reasons = Judge(remote, job.Verify, receipt.Verified)
	report.Reasons = append(report.Reasons, receipt.Unapplied...)
	return nil
}

func uploadTree(ctx context.Context, remote files.FS, root files.Entry, job Job) (Report, error) {
	job.Remote = cmp.Or(strings.TrimRight(job.Remote, "/"), "/")
	failed := Report{Local: job.Local, Remote: job.Remote, Tree: true}
	destination, err := remote.OpenDestination(ctx, job.Remote)
	if err != nil {
		return failed, files.At(job.Remote, err)
	}
	defer destination.Close()
	local := &localTree{root: root, exclusion: job.Exclude, remote: remote}
	p, err := makePlan(ctx, job, local, destination)
	if err == nil {
		err = p.check(
			func(e files.Entry) error {
				// A link is copied as text, so where it leads is not read.
				if e.Kind == files.Link {
					return nil
				}
				return job.Rules.Local(local.path(e.Name))
			},
			func(name string) error { return job.Rules.Remote(path.Join(destination.Root().Name, name)) })
	}
	if err != nil {
		return failed, err
	}
	complete := !p.byTime
	var unapplied []string
	if !p.changesNothing() {
		if complete, unapplied, err = sendTree(ctx, p, local, destination); err != nil {
			return failed, files.At(job.Remote, err)
		}
	}
	p.report.Local, p.report.Remote = job.Local, job.Remote
	p.report.Verdict, p.report.Reasons = Judge(remote, job.Verify, complete)
	p.report.Reasons = append(p.report.Reasons, unapplied...)
	return p.report, nil
}

// sendTree carries out a plan, and reports whether every file was verified.
func sendTree(ctx context.Context, p *plan, local *localTree, destination files.Destination) (complete bool, unapplied []string, err error) {
	// A commit needs a stage, also if it only removes.
	if len(p.stage) == 0 {
		p.stageFolder(".", "", map[string]bool{})
	}
	box := &outbox{local: local, sums: map[string]string{}, meter: meter{job: p.job, remote: local.remote, total: p.report.Bytes}}
	theirs, err := destination.Stage(ctx, p.stage, box, p.job.Verify)
	if err != nil {
		return false, nil, err
	}
	differing, complete := p.compare(box.sums, theirs)
	if len(differing) > 0 {
		return false, nil, mismatch(differing)
	}
	p.commit.Owner = p.job.Owner
	unapplied, err = destination.Commit(ctx, p.commit)
	return complete, unapplied, err
}

// outbox reads the files of an upload, and notes the sum of what it gave.
type outbox struct {
	meter
	local *localTree
	sums  map[string]string
}

func (b *outbox) Send(e files.Entry, to io.Writer) error {
	file, err := os.Open(b.local.path(e.Name))
	if err != nil {
		return err
	}
	defer file.Close()
	content := &io.LimitedReader{R: file, N: e.Size}
	if b.sums[e.Name], err = files.SumFrom(io.TeeReader(content, io.MultiWriter(to, files.Tap(b.add)))); err == nil && content.N > 0 {
		err = files.At(file.Name(), files.ErrShrank)
	}
	return err
}

func (b *outbox) Lend(e files.Entry, read func(local string) error) error {
	name := b.local.path(e.Name)
	if err := read(name); err != nil {
		return err
	}
	if info, err := os.Stat(name); err == nil && info.Size() == e.Size {
		return b.Send(e, io.Discard)
	}
	// It has grown, and how much of it was read is unknown. A copy holds still.
	still, err := os.CreateTemp("", "ssh-mcp-upload")
	if err != nil {
		return err
	}
	defer os.Remove(still.Name())
	if err := errors.Join(b.Send(e, still), still.Close(), os.Chtimes(still.Name(), e.Modified, e.Modified)); err != nil {
		return err
	}
	return read(still.Name())
}
