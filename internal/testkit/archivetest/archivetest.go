// Package archivetest makes small archives for tests, with the standard
// library's writers.
package archivetest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

// ModTime is the time of every member.
var ModTime = time.Unix(1_600_000_000, 0)

// Member is a file, or a folder if its name ends with a slash.
type Member struct {
	Name string
	Body string // for a link, the target
	flag byte
}

// File is a regular member.
func File[B string | []byte](name string, body B) Member {
	return Member{Name: name, Body: string(body)}
}

// Symlink is a symbolic link.
func Symlink(name, target string) Member { return Member{name, target, tar.TypeSymlink} }

// HardLink is a hard link, which only a tar can hold.
func HardLink(name, target string) Member { return Member{name, target, tar.TypeLink} }

// Tar makes a tar archive.
func Tar(t testing.TB, members ...Member) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		header := &tar.Header{Name: m.Name, Typeflag: m.flag, Mode: 0o644, ModTime: ModTime}
		if m.flag == 0 {
			header.Size = int64(len(m.Body))
		} else {
			header.Linkname = m.Body
		}
		check(t, w.WriteHeader(header))
		_, err := io.WriteString(w, m.Body[:header.Size])
		check(t, err)
	}
	check(t, w.Close())
	return out.Bytes()
}

// Zip makes a zip archive whose members use the given method, zip.Store or zip.Deflate.
func Zip(t testing.TB, method uint16, members ...Member) []byte {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.Name, Method: method, Modified: ModTime}
		switch {
		case m.flag == tar.TypeSymlink:
			header.SetMode(fs.ModeSymlink | 0o777)
		case !strings.HasSuffix(m.Name, "/"):
			header.SetMode(0o644)
		}
		body, err := w.CreateHeader(header)
		check(t, err)
		_, err = io.WriteString(body, m.Body)
		check(t, err)
	}
	check(t, w.Close())
	return out.Bytes()
}

// Gzip compresses plain.
func Gzip[B string | []byte](t testing.TB, plain B) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	check(t, err)
	_, err = w.Write([]byte(plain))
	check(t, err)
	check(t, w.Close())
	return out.Bytes()
}

// Zstd compresses plain into one frame.
func Zstd[B string | []byte](t testing.TB, plain B) []byte {
	t.Helper()
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(128<<10), zstd.WithZeroFrames(true))
	check(t, err)
	defer w.Close()
	return w.EncodeAll([]byte(plain), nil)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
