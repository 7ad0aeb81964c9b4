package model

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/views"
	"dsfs/internal/dataset"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
	"dsfs/internal/testkit/webtest"
)

var quiet = slog.New(slog.DiscardHandler)

// world is a random dataset on a server, and what its files should hold.
type world struct {
	t        *testing.T
	server   *webtest.Server
	manifest string
	suffixes [3]string // of the objects a, b and box
	samples  int       // how many of the samples are in use

	mu      sync.Mutex
	history []state // the last is current
}

// state is the contents of the objects a, b and box.
type state [3]int

var objectNames = [3]string{"a", "b", "box"}

func newWorld(t *testing.T, random *rand.Rand, large bool) *world {
	w := &world{t: t, server: webtest.New(t), manifest: filepath.Join(t.TempDir(), "world.yaml"), samples: len(contentSizes) - 1}
	formats := suffixes
	if large {
		w.samples, formats = len(contentSizes), suffixes[:4]
	}
	w.suffixes = [3]string{pick(random, formats), pick(random, formats), pick(random, archiveSuffixes)}
	w.history = []state{{w.samples - 1 - random.IntN(2), random.IntN(w.samples), random.IntN(w.samples)}}
	var urls [3]string
	for i, n := range w.history[0] {
		urls[i] = w.upload(i, n)
	}
	must(os.WriteFile(w.manifest, fmt.Appendf(nil, `version: 1
files:
  a: &a %s
  deep/b: &b %s
  box: &box %s
  both: &both {concat: [*a, *b]}
  kept: {filter: *both, field: kind, equals: a}
  members: {concat_members: *box}
`, urls[0], urls[1], urls[2]), 0o600))
	return w
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func (w *world) upload(object, n int) string {
	encoded := stored
	if objectNames[object] == "box" {
		encoded = archived
	}
	return w.server.Set(objectNames[object]+w.suffixes[object], encoded(sample{n, w.suffixes[object]}))
}

// replace gives one object other content.
func (w *world) replace(random *rand.Rand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	next, object := w.history[len(w.history)-1], random.IntN(len(objectNames))
	next[object] = random.IntN(w.samples)
	w.history = append(w.history, next)
	w.upload(object, next[object])
}

// states returns, newest first, every combination of the versions that a file's
// objects have had: each is pinned on its own.
func (w *world) states(f target) []state {
	all := w.newest(f)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, object := range objectsOf[f.name] {
		seen, others := []int{all[0][object]}, all
		for _, past := range slices.Backward(w.history) {
			if slices.Contains(seen, past[object]) {
				continue
			}
			seen = append(seen, past[object])
			for _, s := range others {
				s[object] = past[object]
				all = append(all, s)
			}
		}
	}
	return all
}

func (w *world) newest(target) []state {
	w.mu.Lock()
	defer w.mu.Unlock()
	return []state{w.history[len(w.history)-1]}
}

var objectsOf = map[string][]int{
	"a": {0}, "deep/b": {1}, "box/in/first": {2}, "box/second": {2}, "both": {0, 1}, "kept": {0, 1}, "members": {2},
}

var fileNames = slices.Sorted(maps.Keys(objectsOf))

// target is a file under a stack of views.
type target struct {
	views []string
	name  string
}

func (f target) path() string { return strings.Join(append(slices.Clone(f.views), f.name), "/") }

func randomTarget(random *rand.Rand) target {
	f := target{name: pick(random, fileNames)}
	for range max(random.IntN(5)-2, 0) {
		first, parts := 1+random.IntN(300), 1+random.IntN(4)
		f.views = append(f.views, pick(random, []string{
			fmt.Sprintf("@lines=%d-%d", first, first+random.IntN(2000)),
			fmt.Sprintf("@part=%dof%d", random.IntN(parts), parts),
			fmt.Sprintf("@every=%dof%d,header", random.IntN(parts), parts),
			fmt.Sprintf("@sample=%d", first), fmt.Sprintf("@shuffle=%d", parts), "@clean",
			fmt.Sprintf("@rank=%dof%d,lanes=%d", random.IntN(parts), parts, 3*parts),
			fmt.Sprintf("@sample=%d,rest", first), fmt.Sprintf("@shuffle=%d,full", parts),
		}))
	}
	return f
}

func lines(texts ...[]byte) (all [][]byte) {
	for _, text := range texts {
		all = slices.AppendSeq(all, bytes.Lines(text))
	}
	return all
}

// expect returns what a file holds when the objects are in the given state.
func (w *world) expect(f target, s state) []byte {
	a, b, first, last := content(s[0]), content(s[1]), content(s[2]), content(second(s[2]))
	rows := lines(map[string][][]byte{
		"a": {a}, "deep/b": {b}, "box/in/first": {first}, "box/second": {last},
		"both": {a, b}, "kept": {a, b}, "members": {first, last},
	}[f.name]...)
	rows = terminated(rows)
	if f.name == "kept" {
		rows = slices.DeleteFunc(rows, func(row []byte) bool { return !bytes.HasPrefix(row, []byte(`{"kind":"a"`)) })
	}
	for _, view := range f.views {
		if view == "@clean" {
			rows = terminated(append(rows, nil))[:len(rows)]
			continue
		}
		var chosen [][]byte
		for _, number := range w.chosen(view, len(rows)) {
			chosen = append(chosen, rows[number])
		}
		rows = terminated(chosen)
	}
	return bytes.Join(rows, nil)
}

// terminated gives every row but the last a newline.
func terminated(rows [][]byte) [][]byte {
	for i, row := range rows[:max(len(rows)-1, 0)] {
		if !bytes.HasSuffix(row, []byte("\n")) {
			rows[i] = append(slices.Clip(row), '\n')
		}
	}
	return rows
}

var numbered = enginetest.NewMemory()

var reference = sync.OnceValue(func() *engine.Engine {
	engine, err := engine.New(engine.Options{Store: numbered, Memory: 64 << 20})
	must(err)
	return engine
})

// chosen returns the lines that a view shows of so many. That depends on
// nothing else, so an undisturbed file of line numbers gives the answer; the
// views' own tests check that answer against a list.
func (w *world) chosen(view string, count int) (numbers []int) {
	var text []byte
	for n := range count {
		text = fmt.Appendln(text, n)
	}
	name := fmt.Sprint("numbers", count)
	numbered.Set("gs://model/"+name, text)
	root, err := dataset.Build(reference(), []string{"gs://model/" + name}, dataset.Options{Log: quiet})
	must(err)
	file, err := open(w.t.Context(), views.Wrap(reference(), root, quiet), view+"/"+name)
	must(err)
	text, err = io.ReadAll(tree.NewReader(w.t.Context(), file, 0, tree.End))
	must(err)
	for field := range strings.FieldsSeq(string(text)) {
		n, err := strconv.Atoi(field)
		must(err)
		numbers = append(numbers, n)
	}
	return numbers
}
