package zip

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/testenv"
	"dsfs/readers"
)

func readAll(data []byte) ([]Member, error) { return readFrom(bytes.NewReader(data), int64(len(data))) }

func readFrom(in io.ReaderAt, size int64) (all []Member, err error) {
	d, err := Find(in, size)
	if err != nil {
		return nil, err
	}
	for m, err := range d.Members(in, 0) {
		if err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, nil
}

func extract(data []byte, m Member) (string, error) {
	codec, err := m.Codec()
	if err != nil {
		return "", err
	}
	start, err := m.Data(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	start = min(start, int64(len(data)))
	plain, _, err := codectest.Scan(codec, data[start:min(start+m.Stored, int64(len(data)))], readers.Checkpoint{}, 0)
	return string(plain), err
}

func checkMembers(t *testing.T, data []byte, want ...archivetest.Member) []Member {
	t.Helper()
	all, err := readAll(data)
	if err != nil || len(all) != len(want) {
		t.Fatalf("%d members, want %d; error %v", len(all), len(want), err)
	}
	for i, m := range all {
		if body, err := extract(data, m); err != nil || m.Name != want[i].Name || body != want[i].Body || m.Size != int64(len(body)) {
			t.Errorf("member %d is %+v with %.40q, %v", i, m, body, err)
		}
	}
	return all
}

var sample = []archivetest.Member{
	archivetest.File("d/", ""), archivetest.File("d/é", strings.Repeat("text ", 50)), archivetest.Symlink("s", "d"), archivetest.File("empty", ""),
}

func TestRead(t *testing.T) {
	checkMembers(t, archivetest.Zip(t, zip.Store))
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		data := archivetest.Zip(t, method, sample...)
		if all := checkMembers(t, data, sample...); all[1].Symlink || !all[2].Symlink || !all[1].ModTime.Equal(archivetest.ModTime) {
			t.Errorf("members: %+v", all)
		}
		checkMembers(t, append([]byte("#!/bin/sh\nunzip $0\n"), data...), sample...)
		le.PutUint16(data[len(data)-2:], 40_000)
		checkMembers(t, append(data, strings.Repeat("note", 10_000)...), sample...)
	}
}

func TestManyMembers(t *testing.T) {
	members := make([]archivetest.Member, 66_000) // too many for the plain end record
	for i := range members {
		members[i].Name = fmt.Sprint(i)
	}
	if all, err := readAll(archivetest.Zip(t, zip.Store, members...)); err != nil || len(all) != len(members) {
		t.Errorf("%d members, %v", len(all), err)
	}
}

func TestZipProgram(t *testing.T) {
	program, want := testenv.Program(t, "zip"), archivetest.File("a.txt", codectest.Text(1, 50_000))
	for options, refusal := range map[string]string{"-9": "", "-fz": "", "-fz -0": "", "-Z bzip2": "", "-P secret": "encrypted"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, want.Name), []byte(want.Body), 0o600); err != nil {
			t.Fatal(err)
		}
		command := exec.Command(program, append(strings.Fields(options), "out.zip", want.Name)...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("zip %s: %v: %s", options, err, output)
		}
		data, _ := os.ReadFile(filepath.Join(dir, "out.zip"))
		if refusal == "" {
			checkMembers(t, data, want)
		} else if all, err := readAll(data); err != nil {
			t.Error(err)
		} else if _, err := all[0].Codec(); !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), refusal) {
			t.Errorf("zip %s: %v", options, err)
		}
	}
	if _, err := (Content{Method: 98}).Codec(); !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "PPMd") {
		t.Error(err)
	}
}

func TestWindowsNames(t *testing.T) {
	unicodePath := le.AppendUint32([]byte{0x75, 0x70, 8, 0, 1}, crc32.ChecksumIEEE([]byte("\x93\xfa")))
	for _, c := range []struct {
		stored string
		host   byte
		extra  []byte
		want   string
	}{
		{"data\\caf\x82.csv", hostFAT, nil, "data/café.csv"},
		{"data\\caf\x82.csv", hostUnix, nil, "data\\caf\x82.csv"},
		{"\x93\xfa", hostFAT, append(unicodePath, "日"...), "日"},
		{"renamed", hostFAT, append(unicodePath, "日"...), "renamed"},
	} {
		if got := memberName([]byte(c.stored), c.host, c.extra); got != c.want {
			t.Errorf("%q from host %d is %q, want %q", c.stored, c.host, got, c.want)
		}
	}
}

func TestEveryCutIsAnError(t *testing.T) {
	data := archivetest.Zip(t, zip.Store, sample...)
	for size := range data {
		if _, err := readAll(data[:size]); !errors.Is(err, fault.ErrCorrupt) {
			t.Fatalf("cut to %d of %d bytes: %v", size, len(data), err)
		}
	}
	outer := archivetest.Zip(t, zip.Store, archivetest.File("inner.zip", data))
	if all, err := readAll(outer[:len(outer)-10]); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("a cut zip passed for the one inside it: %+v, %v", all, err)
	}
}

func TestStoredCodec(t *testing.T) {
	plain := codectest.Text(1, 40_000)
	codec := stored{crc32.ChecksumIEEE(plain), int64(len(plain))}
	if got, marks, err := codectest.Scan(codec, plain, readers.Checkpoint{}, 4096); err != nil || !bytes.Equal(got, plain) || len(marks) < 8 {
		t.Fatalf("%d bytes, %d checkpoints, %v", len(got), len(marks), err)
	} else if rest, _, err := codectest.Scan(codec, plain, marks[3], 4096); err != nil || !bytes.Equal(rest, plain[marks[3].Out:]) {
		t.Errorf("resumed: %d bytes, %v", len(rest), err)
	}
	plain[20_000] ^= 1
	if _, _, err := codectest.Scan(codec, plain, readers.Checkpoint{}, 0); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("one flipped bit: %v", err)
	}
}

func TestZstdMemberIsCheckedByItsCRC(t *testing.T) {
	plain := codectest.Text(1, 30_000)
	sample := codectest.Sample{Plain: plain, Spacing: 4096, Checkpoints: 2}
	for frame := range slices.Chunk(plain, 10_000) {
		sample.Packed = append(sample.Packed, archivetest.Zstd(t, frame)...)
	}
	for crc, want := range map[uint32]error{crc32.ChecksumIEEE(plain): nil, 1: fault.ErrCorrupt} {
		codec, _ := Content{Method: methodZstd, CRC: crc}.Codec()
		_, marks, err := codectest.Scan(codec, sample.Packed, readers.Checkpoint{}, sample.Spacing)
		if _, _, resumed := codectest.Scan(codec, sample.Packed, marks[0], sample.Spacing); !errors.Is(err, want) || !errors.Is(resumed, want) {
			t.Errorf("CRC %x: %v; resumed: %v", crc, err, resumed)
		}
		if want == nil {
			codectest.RoundTrip(t, codec, sample)
		}
	}
}

// sparse is a large file that is zeros but for these parts, by offset.
type sparse map[int64][]byte

func (f sparse) ReadAt(p []byte, off int64) (int, error) {
	clear(p)
	for at, part := range f {
		if at < off+int64(len(p)) && off < at+int64(len(part)) {
			copy(p[max(at-off, 0):], part[max(off-at, 0):])
		}
	}
	return len(p), nil
}

func TestWrappedOffsetsAndSizes(t *testing.T) {
	const gib = 1 << 30
	for _, sizes := range [][]int64{{3 * gib, 3 * gib, 3 * gib, 9}, {5 * gib}, {7, 9 * gib, 8, 4*gib + 5, 3 * gib, 6, 5 * gib}, {gib, 5}} {
		for _, method := range []uint16{methodStored, methodDeflate} {
			in := sparse{}
			var want []Content
			var directory []byte
			var at int64
			for _, stored := range sizes {
				entry := append([]byte(memberMagic), make([]byte, memberSize-4)...)
				le.PutUint16(entry[4:], finderVersion)
				le.PutUint16(entry[10:], method)
				le.PutUint32(entry[20:], uint32(stored))
				le.PutUint32(entry[24:], uint32(stored))
				le.PutUint32(entry[42:], uint32(at))
				c := Content{Header: at, Stored: stored, Size: stored, Method: method}
				if method == methodDeflate && stored >= gib {
					c.Size = UnknownSize
				}
				in[at], directory, want = []byte(localMagic), append(directory, entry...), append(want, c)
				at += localSize + stored
			}
			end := le.AppendUint16(le.AppendUint16([]byte(endMagic+"\x00\x00\x00\x00"), uint16(len(sizes))), uint16(len(sizes)))
			in[at] = slices.Concat(directory, le.AppendUint32(le.AppendUint32(end, uint32(len(directory))), uint32(at)), []byte{0, 0})
			d, err := Find(in, at+int64(len(in[at])))
			if err != nil {
				t.Fatal(err)
			}
			for first := range want {
				var got []Content
				for m, failure := range d.Members(in, d.Start+int64(first)*memberSize) {
					got, err = append(got, m.Content), failure
				}
				if err != nil || !slices.Equal(got, want[first:]) {
					t.Errorf("got %v, %v; want %v", got, err, want[first:])
				}
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(archivetest.Zip(f, zip.Store, sample...))
	f.Add(archivetest.Zip(f, zip.Deflate, sample...))
	f.Add([]byte(end64Magic + strings.Repeat("\x00", 52) + locatorMagic + strings.Repeat("\x00", 16) + endMagic + strings.Repeat("\x00", 18)))
	f.Fuzz(func(t *testing.T, data []byte) {
		// After 4 GiB of zeros, the offsets look as if they had wrapped.
		for _, start := range []int64{0, wrapSize} {
			in := io.NewSectionReader(sparse{start: data}, 0, start+int64(len(data)))
			all, err := readFrom(in, in.Size())
			for i := 0; i < len(all) && err == nil; i++ {
				if _, err = all[i].Codec(); err == nil {
					_, err = all[i].Data(in)
				}
			}
			if err != nil && !errors.Is(err, fault.ErrCorrupt) && !errors.Is(err, fault.ErrUnsupported) {
				t.Fatal(err)
			}
		}
	})
}
