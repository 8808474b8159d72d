package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

func (f *sftpFS) Read(ctx context.Context, paths []string, window Window) ([]Page, error) {
	pages := make([]Page, len(paths))
	for i, path := range paths {
		if pages[i].Err = f.read(ctx, path, window, &pages[i]); WasCut(pages[i].Err) ||
			(pages[i].Err != nil && f.home == "") {
			return nil, pages[i].Err
		}
	}
	return pages, nil
}

// read has sftp, which reads no ranges, resume into a hole as long as the offset, and ends it once
// the window is full.
func (f *sftpFS) read(ctx context.Context, path string, window Window, page *Page) error {
	e, err := f.locate(ctx, path)
	if err != nil {
		return err
	}
	if err := e.needFile(); err != nil {
		return err
	}
	f.nameBackups(e.Name)
	page.Size, page.Offset = e.Size, window.Offset
	if window.Offset >= e.Size && e.Size > 0 {
		return nil
	}
	scratch, remove, err := f.scratchFolder()
	if err != nil {
		return err
	}
	defer remove()
	local, start := filepath.Join(scratch, "page"), min(window.Offset, e.Size)
	if err := hole(local, start); err != nil {
		return err
	}
	if e.Size-start > SmallFile {
		// With one request at a time, what has arrived has no gaps.
		f.Close()
		if err := f.open(ctx, "-R", "1"); err != nil {
			return err
		}
		defer f.Close()
	}
	command := "get "
	if start > 0 {
		command = "reget "
	}
	page.Offset = start
	filler := &pageFiller{page: page, window: window}
	err = Follow(ctx, local, start, filler, func(ctx context.Context) error {
		return f.do(ctx, command+quote(e.Name)+" "+quoteLocal(local))
	})
	if errors.Is(err, errPageFull) || (err != nil && start == e.Size && !WasCut(err)) {
		return nil
	}
	return err
}

var errPageFull = errors.New("the page is full")

// pageFiller skips to a window, and keeps that.
type pageFiller struct {
	page   *Page
	window Window
}

func (p *pageFiller) Write(data []byte) (int, error) {
	length := len(data)
	skip := func(n int) { data, p.page.Offset = data[n:], p.page.Offset+int64(n) }
	for p.window.Line > 1 && len(data) > 0 {
		if at := bytes.IndexByte(data, '\n'); at >= 0 {
			skip(at + 1)
			p.window.Line--
		} else {
			skip(len(data))
		}
	}
	skip(int(min(max(p.window.Offset-p.page.Offset, 0), int64(len(data)))))
	room := p.window.Length - int64(len(p.page.Data))
	if p.page.Data = append(p.page.Data, data[:min(room, int64(len(data)))]...); room <= int64(len(data)) {
		return length, errPageFull
	}
	return length, nil
}

// Follow runs fill, which appends to a local file, and meanwhile copies that file from offset on.
// If the copy fails, fill is cancelled. On Windows the copy comes after fill, since its sftp cannot write to a
// file that is open for reading.
func Follow(ctx context.Context, local string, offset int64, to io.Writer, fill func(context.Context) error) error {
	if runtime.GOOS == "windows" {
		if err := fill(ctx); err != nil {
			return err
		}
		fill = func(context.Context) error { return nil }
	}
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	filled := make(chan error, 1)
	go func() { filled <- fill(ctx) }()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case err := <-filled:
			if err == nil {
				_, err = Copy(to, file)
			}
			return err
		case <-ticker.C:
			if _, err := Copy(to, file); err != nil {
				cancel()
				<-filled
				return err
			}
		}
	}
}
