package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"

	"github.com/parquet-go/parquet-go"
)

const (
	numericTable = "numbers.parquet"
	// numericGroup is the size of a row group, as pyarrow writes them.
	numericGroup = 1 << 20
	// highScore is the score from which a row passes the filter, as 1% do.
	highScore = 0.99
)

// observation is a row of a table of features.
type observation struct {
	ID     int64   `parquet:"id"`
	Score  float64 `parquet:"score"`
	Weight float32 `parquet:"weight"`
	Count  int32   `parquet:"count,dict"`
	Hash   int64   `parquet:"hash"`
	Label  int64   `parquet:"label,dict"`
}

// observations yields the same rows each time: one for each 100 bytes of the corpus.
func (in *inputs) observations(yield func(observation) bool) {
	random := rand.New(rand.NewPCG(1, 2))
	for id := range in.size / 100 {
		row := observation{id, random.Float64(), random.Float32(), random.Int32N(1000), random.Int64N(1 << 40), random.Int64N(2)}
		if !yield(row) {
			return
		}
	}
}

func (in *inputs) writeNumericTable(out io.Writer) error {
	writer := parquet.NewGenericWriter[observation](out, parquet.Compression(&parquet.Snappy),
		parquet.MaxRowsPerRowGroup(numericGroup), parquet.PageBufferSize(1<<20), parquet.DataPageVersion(1))
	for row := range in.observations {
		if _, err := writer.Write([]observation{row}); err != nil {
			return err
		}
	}
	return writer.Close()
}

// filterNumbers reads a local file, as tableToJSONL does.
func filterNumbers(b *bench, input string) []entrant {
	entrants := []entrant{{dsfsName + " cat", func(t *trial) error {
		view := fmt.Sprintf("@where=score,ge,%v/%s.jsonl", highScore, decodedName(input))
		return t.countHighScores(t.dsfsCommand("cat", t.inputs.path(input), view), false)
	}}}
	if !b.hasModule("duckdb") {
		return entrants
	}
	code := fmt.Sprintf(`import sys, duckdb; print(flush=True); duckdb.execute("SET enable_progress_bar = false").execute(`+
		`"COPY (FROM read_parquet(?) WHERE score >= %v) TO '/dev/stdout' (FORMAT json)", [sys.argv[1]])`, highScore)
	return append(entrants, entrant{"DuckDB", func(t *trial) error {
		return t.countHighScores(command(t.ctx, b.python, "-c", code, t.inputs.path(input)), true)
	}})
}

// countHighScores times a program that prints the passing rows.
func (t *trial) countHighScores(cmd *exec.Cmd, slowToLoad bool) error {
	want, err := remember(t.answers, numericTable, func() (string, error) {
		var count int64
		for row := range t.inputs.observations {
			if row.Score >= highScore {
				count++
			}
		}
		return fmt.Sprint(count), nil
	})
	if err != nil {
		return err
	}
	return t.watchLoaded(cmd, slowToLoad, func(lines io.Reader) error {
		return t.timedAnswer(link{}, want, func() (string, error) {
			var count int64
			err := scanLines(lines, func([]byte) (bool, error) {
				count++
				return true, nil
			})
			return fmt.Sprint(count), err
		})
	})
}
