// Package records tests the record views, dsfs describe and the open corpora
// through the real program.
package records

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"

	"dsfs/internal/testkit/dsfstest"
)

// document is a row of a corpus, with its text under both usual names.
type document struct {
	ID      int64  `parquet:"id"`
	Text    string `parquet:"text"`
	Content string `parquet:"content"`
}

func parquetOf(t *testing.T, texts ...string) []byte {
	t.Helper()
	var rows []document
	for i, text := range texts {
		rows = append(rows, document{int64(i), text, text})
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(1000)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// arrowOf gives an Arrow stream of several batches.
func arrowOf(t *testing.T, texts []string) []byte {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{{Name: "text", Type: arrow.BinaryTypes.String}}, nil)
	var file bytes.Buffer
	out, rows := ipc.NewWriter(&file, ipc.WithSchema(schema)), array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for batch := range slices.Chunk(texts, 700) {
		rows.Field(0).(*array.StringBuilder).AppendValues(batch, nil)
		if err := out.Write(rows.NewRecordBatch()); err != nil {
			t.Fatal(err)
		}
	}
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func wetOf(text string) string {
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", len(text), text)
}

// texts gives strings of hexadecimal digits, which compress to about half.
func texts(count int) []string {
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]string, count)
	for i := range all {
		var text strings.Builder
		for range 1 + random.IntN(30) {
			fmt.Fprintf(&text, "%x", random.Uint64())
		}
		all[i] = text.String()
	}
	return all
}

func jsonLinesOf(texts []string) string {
	var all strings.Builder
	for i, text := range texts {
		fmt.Fprintf(&all, `{"id":%d,"text":%q}`+"\n", i, text)
	}
	return all.String()
}

func TestManual(t *testing.T) {
	if n := dsfstest.New(t).RunExamples("docs/records.md"); n < 7 {
		t.Errorf("only %d examples ran", n)
	}
}
