package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// decoders lists the programs that can follow curl in a pipe, fastest first.
var decoders = map[string][]string{
	".zst": {"zstd"},
	".gz":  {"igzip", "pigz", "gzip"},
	".bz2": {"lbzip2", "bzip2"},
	".xz":  {"xz"},
}

// pipe returns the entrant that downloads a URL into the best decoder that is
// installed and then into a script, if there is one.
func pipe(input string, run func(t *trial, source string) error) []entrant {
	programs := decoders[filepath.Ext(input)]
	best := slices.IndexFunc(programs, installed)
	if best < 0 || !installed("curl") {
		return nil
	}
	source := `curl -sf "$2" | ` + programs[best] + " -dc"
	if programs[best] == "xz" {
		source += " -T0" // older versions use one core unless told
	}
	return []entrant{{"curl | " + programs[best], func(t *trial) error { return run(t, source) }}}
}

// tool is a script that reads the file "$1" and prints an answer.
type tool struct {
	script  string
	needs   string // a program that it runs, which may be missing
	readers int    // if it is to run several times at once
	indexed bool
	link    link
}

func (w tool) entrants(b *bench, input string) (entrants []entrant) {
	if w.needs != "" && !installed(w.needs) {
		return nil
	}
	for _, m := range b.mounters() {
		entrants = append(entrants, entrant{m.name, func(t *trial) (err error) {
			var index string
			if w.indexed {
				if index, err = t.index(m, input); err != nil {
					return err
				}
			}
			return w.race(t, input, func() (string, error) {
				point, err := t.mount(m, input, index)
				if err != nil {
					return "", err
				}
				return output(shell(t.ctx, w.atOnce(w.script), filepath.Join(point, decodedName(input))))
			})
		}})
	}
	return append(entrants, pipe(input, func(t *trial, source string) error {
		return w.race(t, input, func() (string, error) {
			return output(shell(t.ctx, w.atOnce(source+" | "+w.script), "/dev/stdin", t.origin.url+"/"+input))
		})
	})...)
}

func (w tool) atOnce(script string) string {
	if w.readers == 0 {
		return script
	}
	return strings.Repeat(script+" & ", w.readers) + "wait"
}

// race times answer, and compares it with what the script says of the plain file.
func (w tool) race(t *trial, input string, answer func() (string, error)) error {
	s := shards[input]
	plain := slices.Repeat([]string{t.inputs.path(s.plain)}, s.copies)
	want, err := t.answer(`{ shift; cat "$@"; } | `+w.script, append([]string{"/dev/stdin"}, plain...)...)
	if err != nil {
		return err
	}
	return t.timedAnswer(w.link, strings.Repeat(want, max(w.readers, 1)), answer)
}

func (t *trial) timedAnswer(over link, want string, answer func() (string, error)) error {
	return t.timed(over, 1, func() error {
		got, err := answer()
		if err != nil {
			return err
		}
		return check(got, want)
	})
}

// answer runs a script on plain files, once for all trials.
func (t *trial) answer(script string, args ...string) (string, error) {
	return remember(t.answers, fmt.Sprint(script, args), func() (string, error) { return output(shell(t.ctx, script, args...)) })
}

// served counts a cold shard's lines through dsfs serve, and through a mount.
func served(b *bench, input string) []entrant {
	if !installed("curl") {
		return nil
	}
	w := tool{script: countLines}
	return []entrant{{dsfsName + " serve", func(t *trial) error {
		return w.race(t, input, func() (string, error) {
			var answer strings.Builder
			cmd := t.dsfsCommand("serve", t.origin.url+"/"+input, "--", "sh", "-c", `curl -sf "$DSFS_URL$0" | wc -l`, decodedName(input))
			err := t.watch(cmd, func(printed io.Reader) error {
				_, err := io.Copy(&answer, printed)
				return err
			})
			return answer.String(), err
		})
	}}, {dsfsName + " mount", w.entrants(b, input)[0].run}}
}

// members reads every tenth member, in the archive's order.
func members(b *bench, input string) (entrants []entrant) {
	const step = 10
	for _, m := range b.mounters() {
		entrants = append(entrants, entrant{m.name, func(t *trial) error {
			var want []string
			err := t.inputs.eachMember(func(_ string, content []byte) error {
				want = append(want, string(content))
				return nil
			})
			if err != nil {
				return err
			}
			return t.timed(link{}, 1, func() error {
				root, err := t.mount(m, input, "")
				if m.name == dsfsName {
					root = filepath.Join(root, strings.TrimSuffix(input, ".tar.gz"))
				}
				for n := 0; n < len(want) && err == nil; n += step {
					err = checkFile(filepath.Join(root, memberName(n)), want[n])
				}
				return err
			})
		}})
	}
	return entrants
}

func checkFile(path, want string) error {
	got, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return check(string(got), want)
}
