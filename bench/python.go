package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// lanes is the default of dsfs.torch.Stream, whose epochs have a multiple of this many records.
const lanes = 64

// pythonReader is Python that binds `items` to the lines or records at the URL `source`.
type pythonReader struct {
	name    string
	needs   string // a module without which it is left out
	modules string // imported before the clock starts
	code    string
	// multiple is what the number of items is rounded down to.
	multiple int64
}

// streamRecords compares Stream, which shuffles, with Hugging Face's streaming.
func streamRecords(b *bench, input string) []entrant {
	path := decodedName(input)
	builder := "json"
	if input == table {
		path = "@jsonl/" + path + ".jsonl"
		builder = "parquet"
	}
	load := fmt.Sprintf(`items = datasets.load_dataset(%q, data_files=source, split="train", streaming=True)`, builder)
	return b.pythonEntrants(input,
		pythonReader{dsfsName + " Stream", "torch", "dsfs.torch", fmt.Sprintf("items = dsfs.torch.Stream(source, %q)", path), lanes},
		pythonReader{"datasets", "datasets", "datasets", load, 1},
		pythonReader{"datasets, shuffled", "datasets", "datasets", load + ".shuffle(seed=0)", 1},
	)
}

// openedLines compares dsfs.open with a mount.
func openedLines(b *bench, input string) []entrant {
	mount := fmt.Sprintf(`items = open(stack.enter_context(dsfs.mount(source)) / %q, "rb")`, decodedName(input))
	return b.pythonEntrants(input,
		pythonReader{dsfsName + ".open", "sys", "dsfs", "items = dsfs.open(source)", 1},
		pythonReader{"mount", "sys", "dsfs", mount, 1},
	)
}

// pythonEntrants leaves out the readers whose modules are missing.
func (b *bench) pythonEntrants(input string, readers ...pythonReader) []entrant {
	var entrants []entrant
	for _, reader := range readers {
		if b.hasModule(reader.needs) {
			entrants = append(entrants, entrant{reader.name, func(t *trial) error { return t.countInPython(reader, input) }})
		}
	}
	return entrants
}

// countInPython runs the package of this checkout, with the program that is being timed.
func (t *trial) countInPython(reader pythonReader, input string) error {
	plain := corpus
	if input != table {
		plain = shards[input].plain
	}
	var want int64
	err := eachLine(t.inputs.path(plain), func([]byte) (bool, error) {
		want++
		return true, nil
	})
	if err != nil {
		return err
	}
	want -= want % reader.multiple

	program, err := filepath.Abs(t.dsfs.program)
	if err != nil {
		return err
	}
	if err := os.Symlink(program, filepath.Join(t.dir, "dsfs")); err != nil {
		return err
	}
	script := fmt.Sprintf(`import contextlib, sys, %s
source = sys.argv[1]
print(flush=True)
with contextlib.ExitStack() as stack:
    %s
    print(sum(1 for _ in items), flush=True)`, reader.modules, reader.code)
	cmd := command(t.ctx, t.python, "-c", script, t.origin.url+"/"+input)
	cmd.Env = append(cmd.Environ(), "PYTHONPATH=python/src", "PATH="+t.dir+":"+os.Getenv("PATH"),
		"DSFS_CACHE_DIR="+filepath.Join(t.dir, "cache"), "HF_HOME="+filepath.Join(t.dir, "huggingface"),
		"HF_UPDATE_DOWNLOAD_COUNTS=0")
	err = t.watch(cmd, func(printed io.Reader) error {
		lines := bufio.NewReader(printed)
		if _, err := lines.ReadByte(); err != nil {
			return err
		}
		return t.timedAnswer(link{}, fmt.Sprintln(want), func() (string, error) { return lines.ReadString('\n') })
	})
	t.figures.PeakMemory = 0 // it would be Python's alone
	return err
}
