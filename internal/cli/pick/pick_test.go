package pick

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

func TestPickReadsListsAsPeopleSaveThem(t *testing.T) {
	rig := enginetest.New(t)
	f := rig.File("mem://b/f", []byte("a\nb\r\nc"))
	for _, list := range []string{
		"3\n1\n3\n2\n3\n", "3\r\n1\r\n3\r\n2\r\n3", "3\r1\r3\r2\r3\r", "\ufeff3\n\n 1\t\n03\n2\n3\n\n",
		"\"3\"\n1,\n3.0\n2E+00\n0.300000000000000000e+01\n",
		"\xff\xfe3\x00\n\x001\x00\n\x003\x00\n\x002\x00\n\x003\x00",
	} {
		var out bytes.Buffer
		if err := Write(t.Context(), rig.Engine, "f", f, strings.NewReader(list), &out); err != nil || out.String() != "c\na\nc\nb\r\nc" {
			t.Errorf("%q: got %q, %v", list, &out, err)
		}
	}
}

func TestPickRefusesBadNumbers(t *testing.T) {
	rig := enginetest.New(t)
	f := rig.File("mem://b/f", []byte("a\nb\nc\n"))
	for list, reason := range map[string]string{
		"1\n4\n":                   "there is no line 4: the file has 3",
		"9223372036854775807":      "there is no line 9223372036854775807",
		"1\r\n\r\n0\r\n":           "line 3 of the list: there is no line 0",
		"row\n1\n":                 `"row" is not`,
		"-1":                       `"-1" is not`,
		"1,234":                    "one line number on each line",
		"1.000":                    `"1.000" is not`,
		"2.5":                      `"2.5" is not`,
		"1.23E+08":                 `"1.23E+08" is not`,
		"1 2":                      "one line number on each line",
		"99999999999999999999":     "is more than",
		strings.Repeat("1 ", 5000): "longer than 4096 bytes",
	} {
		var out bytes.Buffer
		if err := Write(t.Context(), rig.Engine, "f", f, strings.NewReader(list), &out); err == nil || !strings.Contains(err.Error(), reason) || out.Len() > 0 {
			t.Errorf("%.20q: wrote %q, %v; want an error with %q", list, &out, err, reason)
		}
	}
	cut := io.MultiReader(strings.NewReader("1\n2"), iotest.ErrReader(syscall.EIO))
	if err := Write(t.Context(), rig.Engine, "f", f, cut, io.Discard); !errors.Is(err, syscall.EIO) {
		t.Errorf("a list that cannot be read: %v", err)
	}
}

func TestPickWhateverTheBatchAndTheDisk(t *testing.T) {
	rig := enginetest.New(t)
	random := rand.New(rand.NewPCG(1, 0))
	text := numberedLines(random, 3000, 1000)
	text = text[:len(text)-1]
	all := slices.Collect(bytes.Lines(text))
	f := rig.File("mem://b/f", text)
	disks := map[string]func() (*os.File, error){
		"good":      rig.Scratch,
		"missing":   func() (*os.File, error) { return nil, syscall.ENOSPC },
		"read-only": func() (*os.File, error) { return os.OpenFile(filepath.Join(t.TempDir(), "f"), os.O_CREATE, 0o600) },
	}
	for name, scratch := range disks {
		for _, c := range []struct{ picks, batch, memory, limit int }{
			{0, 5, 100, 100}, {3, 5, 1 << 20, 1 << 20}, {2000, 700, 3000, 1 << 30}, {2000, 5000, 3000, 50_000}, {300, 1, 10, 10},
		} {
			var list, out bytes.Buffer
			var want []byte
			for range c.picks {
				line := min(random.IntN(len(all)+50), len(all)-1)
				fmt.Fprintln(&list, line+1)
				if len(want) > 0 && want[len(want)-1] != '\n' {
					want = append(want, '\n')
				}
				want = append(want, all[line]...)
			}
			p := picker{
				ctx: t.Context(), file: f, out: bufio.NewWriter(&out), buffer: make([]byte, 1000),
				spill: newSpill(rig.Engine, int64(c.memory), int64(c.limit)),
			}
			p.spill.space.Scratch = scratch
			err := p.run(&list, c.batch)
			p.spill.close()
			if err != nil || !bytes.Equal(out.Bytes(), want) {
				t.Errorf("%s disk, %+v: wrong bytes, %v", name, c, err)
			}
		}
	}
}

func TestPickAnswersAsNumbersArrive(t *testing.T) {
	rig := enginetest.New(t)
	f := rig.File("mem://b/f", []byte("a\nb\nc"))
	numbers, ask, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer numbers.Close()
	answers, out := io.Pipe()
	go func() { out.CloseWithError(Write(t.Context(), rig.Engine, "f", f, numbers, out)) }()
	in := bufio.NewReader(answers)
	for _, c := range [][2]string{{"2\n", "b\n"}, {"3\r\n", "c\n"}, {"3\n", "c\n"}, {"\n1\n", "a\n"}, {"2\r", "b\n"}, {"\n1\r", "a\n"}} {
		fmt.Fprint(ask, c[0])
		if got, err := in.ReadString('\n'); got != c[1] {
			t.Fatalf("%q: got %q, %v", c[0], got, err)
		}
	}
	ask.Close()
	if rest, err := io.ReadAll(in); len(rest) > 0 || err != nil {
		t.Errorf("at the end: %q, %v", rest, err)
	}
}

func numberedLines(random *rand.Rand, total, meanLine int) (text []byte) {
	for i := range total {
		text = fmt.Append(text, i)
		for range int(random.ExpFloat64() * float64(meanLine)) {
			text = append(text, 'a'+byte(random.IntN(16)))
		}
		text = append(text, '\n')
	}
	return text
}

func TestPickDecodesEachSpanOnce(t *testing.T) {
	const total = 48_000
	rig := enginetest.New(t, func(o *engine.Options) {
		o.Spacing = 128 << 10
		o.CacheSize = 0
	})
	random := rand.New(rand.NewPCG(1, 0))
	text := numberedLines(random, total, 1000)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<17), zstd.WithSingleSegment(false))
	if err != nil {
		t.Fatal(err)
	}
	stored := encoder.EncodeAll(text, nil)
	if err := rig.Index(t.Context(), rig.File("mem://b/f", stored)); err != nil {
		t.Fatal(err)
	}
	rig.Restart()
	var list strings.Builder
	for _, line := range random.Perm(total)[:5000] {
		fmt.Fprintln(&list, line+1)
	}
	before := rig.Objects.Fetched()
	if err := Write(t.Context(), rig.Engine, "f", rig.File("mem://b/f", stored), strings.NewReader(list.String()), io.Discard); err != nil {
		t.Fatal(err)
	}
	fetched, decoded := rig.Objects.Fetched()-before, rig.Stats().Decoded
	if fetched > int64(len(stored))*21/20 || decoded > int64(len(text))*21/20 {
		t.Errorf("fetched %d of %d bytes, and decoded %d of %d", fetched, len(stored), decoded, len(text))
	}
}
