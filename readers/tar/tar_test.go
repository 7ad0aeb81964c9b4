package tar

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/testenv"
)

func readAll(data []byte) (all []Member, err error) {
	for at := int64(0); ; at = all[len(all)-1].Next {
		m, err := Read(bytes.NewReader(data), at)
		if err != nil {
			return all, err
		}
		all = append(all, m)
	}
}

// content gives up to limit bytes of a file.
func content(data []byte, m Member, limit int64) ([]byte, error) {
	body := make([]byte, min(m.Size, limit))
	if m.Sparse == nil {
		_, err := io.ReadFull(io.NewSectionReader(bytes.NewReader(data), m.Data, m.Size), body)
		return body, err
	}
	for off := 0; off < len(body); off += 3001 {
		if _, err := m.ReadSparse(bytes.NewReader(data), body[off:min(off+3001, len(body))], int64(off)); err != nil {
			return nil, err
		}
	}
	return body, nil
}

var sample = []archivetest.Member{
	archivetest.File("a", "first"),
	archivetest.File("d/", ""),
	archivetest.File(strings.Repeat("long/", 60)+"caf\xe9", strings.Repeat("\x00", 1024)),
	archivetest.Symlink("s", strings.Repeat("t", 200)),
	archivetest.HardLink("h", "a"),
	archivetest.File(strings.Repeat("prefix/", 20)+"empty", ""),
}

func TestRead(t *testing.T) {
	data := archivetest.Tar(t, sample...)
	all, err := readAll(append(data, "whatever follows the end marker"...))
	if !errors.Is(err, io.EOF) || len(all) != len(sample) {
		t.Fatalf("%d members, then %v", len(all), err)
	}
	for i, kind := range []Kind{File, Directory, File, Symlink, HardLink, File} {
		body, err := content(data, all[i], 1<<20)
		if m := all[i]; err != nil || m.Kind != kind || m.Name != sample[i].Name || string(body)+m.Link != sample[i].Body {
			t.Errorf("member %d is %+v with %q, %v", i, m, body, err)
		}
	}
}

func TestEveryCutIsAnError(t *testing.T) {
	data := archivetest.Tar(t, append([]archivetest.Member{archivetest.File("page", make([]byte, minMarked))}, sample...)...)
	for size := range len(data) - blockSize { // one block of the end marker is enough
		if _, err := readAll(data[:size]); !errors.Is(err, fault.ErrCorrupt) {
			t.Fatalf("cut to %d of %d bytes: %v", size, len(data), err)
		}
	}
}

func TestTinyArchiveNeedsNoEndMarker(t *testing.T) {
	data := archivetest.Tar(t, sample[0])
	if all, err := readAll(data[:2*blockSize]); !errors.Is(err, io.EOF) || len(all) != 1 {
		t.Errorf("%d members, then %v", len(all), err)
	}
	if _, err := readAll(data[:2*blockSize-1]); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("cut in its member: %v", err)
	}
}

func TestZeroedHeaderIsNotTheEnd(t *testing.T) {
	data := archivetest.Tar(t, sample...)
	clear(data[:blockSize])
	if _, err := readAll(data); !errors.Is(err, fault.ErrCorrupt) {
		t.Error(err)
	}
}

type failing struct{ error }

func (f failing) ReadAt([]byte, int64) (int, error) { return 0, f.error }

func TestFailureToReadIsNotCorruption(t *testing.T) {
	cause := fmt.Errorf("connection: %w", io.ErrUnexpectedEOF)
	if _, err := Read(failing{cause}, 0); !errors.Is(err, cause) || errors.Is(err, fault.ErrCorrupt) {
		t.Error(err)
	}
}

// sparseArchives has GNU tar store one file in each sparse format, with another file after it.
func sparseArchives(t testing.TB, islands int) (plain []byte, archives [][]byte) {
	program, dir := testenv.Program(t, "tar"), t.TempDir()
	plain = make([]byte, islands*3*4096+100)
	for i := range islands {
		copy(plain[(3*i+1)*4096:], fmt.Sprint("island ", i))
	}
	name := strings.Repeat("n", 120)
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	for i := range islands {
		_, _ = file.WriteAt(plain[(3*i+1)*4096:][:4096], int64(3*i+1)*4096)
	}
	if err := errors.Join(file.Truncate(int64(len(plain))), file.Close(), os.WriteFile(filepath.Join(dir, "after"), []byte("x"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, format := range []string{"--format=gnu", "--sparse-version=0.0", "--sparse-version=0.1", "--sparse-version=1.0"} {
		data, err := exec.Command(program, "-cSf-", "-b1", "--format=pax", format, "-C", dir, name, "after").Output()
		if err != nil {
			t.Skipf("this tar is not GNU's: %v", err)
		}
		archives = append(archives, data)
	}
	return plain, archives
}

func TestSparse(t *testing.T) {
	for _, islands := range []int{1, 2, 60} {
		plain, archives := sparseArchives(t, islands)
		for format, data := range archives {
			all, err := readAll(data)
			if !errors.Is(err, io.EOF) || len(all) != 2 || all[0].Sparse == nil || all[1].Name != "after" {
				t.Fatalf("%d islands, format %d: %+v, %v", islands, format, all, err)
			}
			if got, err := content(data, all[0], 1<<30); err != nil || !bytes.Equal(got, plain) {
				t.Errorf("%d islands, format %d: wrong content, error %v", islands, format, err)
			}
		}
	}
}

// FuzzRead holds whatever Read accepts to the standard library's view of it.
func FuzzRead(f *testing.F) {
	f.Add(archivetest.Tar(f, sample...))
	_, archives := sparseArchives(f, 1)
	for _, data := range archives {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		mendChecksums(data)
		all, err := readAll(data)
		if !errors.Is(err, io.EOF) && !errors.Is(err, fault.ErrCorrupt) && !errors.Is(err, fault.ErrUnsupported) && !errors.Is(err, fault.ErrLimit) {
			t.Fatal(err)
		}
		if next, err := Appended(bytes.NewReader(data), 0); err == nil && (next%blockSize != 0 || next >= int64(len(data)) || !allZero(data[:next])) {
			t.Fatalf("a member is appended at %d", next)
		}
		reference := tar.NewReader(bytes.NewReader(data))
		for _, m := range all {
			header, err := reference.Next()
			if err != nil {
				return // it is stricter about fields that Read has no use for
			}
			if header.Typeflag == tar.TypeXGlobalHeader && m.Kind == Other {
				continue // it is no file, and from a malformed one the library takes fields in a random order
			}
			if name, _, _ := strings.Cut(header.Name, "\x00"); name != m.Name || !header.ModTime.Equal(m.ModTime) {
				t.Fatalf("%+v differs from %+v", m, header)
			}
			want, wantErr := io.ReadAll(io.LimitReader(reference, 1<<16))
			if got, err := content(data, m, 1<<16); m.Kind == File && err == nil && wantErr == nil && !bytes.Equal(got, want) {
				t.Fatalf("%+v differs from the standard library's", m)
			}
		}
	})
}

// mendChecksums lets mutated headers past the first check.
func mendChecksums(data []byte) {
	for ; len(data) >= blockSize; data = data[blockSize:] {
		if string(data[257:262]) != "ustar" {
			continue
		}
		copy(data[148:], "        ")
		sum := 0
		for _, b := range data[:blockSize] {
			sum += int(b)
		}
		copy(data[148:], fmt.Sprintf("%06o\x00", sum))
	}
}
