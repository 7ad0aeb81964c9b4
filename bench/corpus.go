package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// goSource returns the Go files of the toolchain's standard library, end to
// end. Generated files are left out, being far more repetitive than real text.
func goSource(ctx context.Context) (string, error) {
	root, err := output(command(ctx, "go", "env", "GOROOT"))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	source := os.DirFS(filepath.Join(strings.TrimSpace(root), "src"))
	err = fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(name) != ".go" {
			return err
		}
		content, err := fs.ReadFile(source, name)
		if file := string(content); !strings.Contains(file, "DO NOT EDIT") {
			text.WriteString(file)
		}
		return err
	})
	if err == nil && text.Len() == 0 {
		err = fmt.Errorf("no Go source in %s; use --from", root)
	}
	return text.String(), err
}

// writeDocuments writes size bytes, and the rest of a line, shaped like a web
// corpus: JSON Lines of documents, most of a kilobyte or two and a few much
// longer. The text is cut and shuffled anew each time that it runs out, so
// repeats are seldom close enough for a codec to find.
func writeDocuments(out io.Writer, text string, size int64) error {
	type document struct {
		ID   int    `json:"id"`
		Text string `json:"text"`
	}
	random := rand.New(rand.NewPCG(1, 1))
	var texts []string
	for id := 0; size > 0; id++ {
		if len(texts) == 0 {
			for rest := text; rest != ""; {
				n := min(len(rest), 64+int(1400*math.Exp(random.NormFloat64())))
				texts = append(texts, rest[:n])
				rest = rest[n:]
			}
			random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
		}
		line, err := json.Marshal(document{id, texts[0]})
		if err != nil {
			return err
		}
		n, err := out.Write(append(line, '\n'))
		if err != nil {
			return err
		}
		texts = texts[1:]
		size -= int64(n)
	}
	return nil
}

// eachLine calls visit for each line of a file, until it returns false. Every
// line that it passes ends with LF, and is valid only during the call.
func eachLine(path string, visit func(line []byte) (bool, error)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return scanLines(file, visit)
}

// scanLines is eachLine for a stream.
func scanLines(r io.Reader, visit func(line []byte) (bool, error)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 128<<10), 1<<30)
	lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		if n := bytes.IndexByte(data, '\n') + 1; n > 0 {
			return n, data[:n], nil
		}
		if atEnd && len(data) > 0 {
			return len(data), slices.Concat(data, []byte("\n")), nil
		}
		return 0, nil, nil
	})
	for lines.Scan() {
		if more, err := visit(lines.Bytes()); !more || err != nil {
			return err
		}
	}
	return lines.Err()
}

// copyLines copies the first size bytes of a file, and the rest of a line.
func copyLines(out io.Writer, path string, size int64) error {
	return eachLine(path, func(line []byte) (bool, error) {
		n, err := out.Write(line)
		size -= int64(n)
		return size > 0, err
	})
}

// lineStarts returns the offset of each line of a file, and then its size.
func lineStarts(path string) ([]int64, error) {
	starts := []int64{0}
	err := eachLine(path, func(line []byte) (bool, error) {
		starts = append(starts, starts[len(starts)-1]+int64(len(line)))
		return true, nil
	})
	return starts, err
}
