//go:build linux

package fs

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/tree"
)

var rounds = flag.Int("rounds", 200, "files to race on, under each policy")

// raceSize favours the edges of pages and of readahead windows.
func raceSize(round int) int {
	random := rand.New(rand.NewPCG(uint64(round), 1))
	return max([]int{0, 4096, 16384, 131072, random.IntN(400_000)}[random.IntN(5)]+random.IntN(3)-1, 0)
}

var raceText = text(400_002)

// racers each use a cold file in one way, having done nothing else to it.
var racers = []func(fd int, want []byte) error{
	func(fd int, want []byte) error {
		end, err := unix.Seek(fd, 0, io.SeekEnd)
		return errors.Join(err, expect("SEEK_END", end == int64(len(want))))
	},
	func(fd int, want []byte) error {
		var got []byte
		for buf := make([]byte, 16384); len(got) <= len(want); {
			n, err := unix.Read(fd, buf)
			if n <= 0 {
				return errors.Join(err, expect("read", bytes.Equal(got, want)))
			}
			got = append(got, buf[:n]...)
		}
		return expect("the length read", false)
	},
	func(fd int, want []byte) error {
		n, err := unix.Pread(fd, make([]byte, 100), int64(len(want)+rand.IntN(50_000)))
		return errors.Join(err, expect("a read past the end", n == 0))
	},
	func(fd int, want []byte) error {
		if len(want) == 0 {
			return nil
		}
		mapped, err := unix.Mmap(fd, 0, len(want), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		return errors.Join(expect("mmap", bytes.Equal(mapped, want)), unix.Munmap(mapped))
	},
	func(fd int, want []byte) error {
		sink, err := unix.MemfdCreate("sink", 0)
		if err != nil {
			return err
		}
		defer unix.Close(sink)
		for n := 1; n > 0; {
			if n, err = unix.Sendfile(sink, fd, nil, 1<<20); err != nil {
				return err
			}
		}
		got := make([]byte, len(want)+1)
		n, err := unix.Pread(sink, got, 0)
		return errors.Join(err, expect("sendfile", bytes.Equal(got[:max(n, 0)], want)))
	},
}

func expect(what string, right bool) error {
	if !right {
		return errors.New(what + " was wrong")
	}
	return nil
}

func raceChild(args []string) error {
	runtime.GOMAXPROCS(8) // a page fault holds its processor
	count, _ := strconv.Atoi(args[1])
	for round := range count {
		path, want := filepath.Join(args[0], seriesName(round)), raceText[:raceSize(round)]
		var group errgroup.Group
		for i, racer := range racers {
			// Every subset of the racers gets its turn, each alone too.
			if round>>i&1 == 0 {
				continue
			}
			group.Go(func() error {
				fd, err := unix.Open(path, unix.O_RDONLY, 0)
				if err != nil {
					return err
				}
				defer unix.Close(fd)
				return racer(fd, want)
			})
		}
		if round>>len(racers)&1 == 1 {
			group.Go(func() error {
				for range 20 {
					info, err := os.Stat(path)
					if err != nil {
						return err
					}
					placeholder := args[2] == "stream" && info.Size() == 0 && info.Mode()&os.ModeSticky != 0
					if !placeholder && info.Size() != int64(len(want)) {
						return fmt.Errorf("stat gave %d", info.Size())
					}
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("round %d, %d bytes: %w", round, len(want), err)
		}
	}
	return nil
}

// Under stream, the racing stats get placeholders right up to the scan's end.
func TestRaceAgainstTheEndOfAScan(t *testing.T) {
	for _, sizes := range []Sizes{SizesAuto, SizesStream} {
		t.Run(sizes.String(), func(t *testing.T) {
			r := mount(t, &series{count: *rounds, file: func(round int) tree.Entry {
				f := cold(raceText[:raceSize(round)])
				f.delay = time.Duration(round%7) * 100 * time.Microsecond
				return f.entry()
			}}, Options{Sizes: sizes})
			if output, err := child(t, "race", r.Dir(), strconv.Itoa(*rounds), sizes.String()).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%.2000s", err, output)
			}
		})
	}
}

func TestSeekSurvivesPlaceholdersWhileItWaits(t *testing.T) {
	f := cold(text(5000))
	f.scan = newGate()
	r := mount(t, folder{"f": f.entry()}, Options{})
	file, err := os.Open(r.path("f"))
	check(t, err)
	defer file.Close()
	end := make(chan int64)
	go func() {
		offset, _ := file.Seek(0, io.SeekEnd)
		end <- offset
	}()
	f.scan.await(t, 1)
	equal(t, "ls", r.shell("ls -ln f | cut -d' ' -f1,5"), "-r--r--r-T 0\n")
	f.scan.open()
	equal(t, "the end", <-end, 5000)
}

func TestSizeFoundBehindOurBack(t *testing.T) {
	f := cold(text(5000))
	r := mount(t, folder{"f": f.entry()}, Options{})
	equal(t, "cold", r.shell("ls -lns f | cut -d' ' -f1,2,6"), "0 -r--r--r-T 0\n")
	f.known.Store(true)
	equal(t, "indexed", r.shell("ls -lns f | cut -d' ' -f1,2,6"), "5 -r--r--r-- 5000\n")
	equal(t, "scans", f.scans.Load(), 0)
}

func TestSettlingFollowsARenamedMount(t *testing.T) {
	top := t.TempDir()
	check(t, os.MkdirAll(top+"/before/mnt", 0o755))
	mountAt(t, top+"/before/mnt", folder{"f": cold(text(5000)).entry()}, Options{})
	check(t, os.Rename(top+"/before", top+"/after"))
	equal(t, "size", shellIn(t, top, "wc -c < after/mnt/f"), "5000\n")
}
