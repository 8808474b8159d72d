// Command pack is the second half of scripts/release: it wraps built binaries for download.
// The same inputs give the same bytes.
//
//	pack VERSION BUILT OUT OS/ARCH...
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// epoch is the earliest time that a zip file can hold.
var epoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 5 {
		log.Fatal("usage: pack VERSION BUILT OUT OS/ARCH...")
	}
	version, built, out := os.Args[1], os.Args[2], os.Args[3]
	var sums []byte
	for _, platform := range os.Args[4:] {
		for _, download := range downloads(version, built, platform) {
			check(os.WriteFile(filepath.Join(out, download.name), download.data, 0o644))
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(download.data), download.name)
			fmt.Println(filepath.Join(out, download.name))
		}
	}
	check(os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644))
}

func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		log.Fatal(err)
	}
}

// downloads returns one platform's archive and bundle.
func downloads(version, built, platform string) []file {
	system, architecture, _ := strings.Cut(platform, "/")
	program, suffix, archive := "ssh-mcp", ".tar.gz", tarball
	if system == "windows" {
		program, suffix, archive = "ssh-mcp.exe", ".zip", zipFile
	}
	binary := file{program, 0o755, read(filepath.Join(built, platform, program))}
	base := fmt.Sprintf("ssh-mcp_%s_%s_%s", version, system, architecture)

	contents := []file{{path.Join(base, program), binary.mode, binary.data}}
	pages, err := fs.Glob(os.DirFS("."), "docs/*.md")
	check(err)
	for _, page := range append([]string{"README.md"}, pages...) {
		contents = append(contents, file{path.Join(base, page), 0o644, read(page)})
	}
	return []file{
		{name: base + suffix, data: archive(contents)},
		{name: base + ".mcpb", data: zipFile([]file{{"manifest.json", 0o644, manifestFor(version, system, program)}, binary})},
	}
}

func read(name string) []byte {
	data, err := os.ReadFile(name)
	check(err)
	return data
}

func tarball(files []file) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, f := range files {
		check(archive.WriteHeader(&tar.Header{
			Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: epoch,
		}))
		_, err := archive.Write(f.data)
		check(err)
	}
	check(archive.Close(), compressor.Close())
	return packed.Bytes()
}

func zipFile(files []file) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: epoch}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		check(err)
		_, err = entry.Write(f.data)
		check(err)
	}
	check(archive.Close())
	return packed.Bytes()
}
