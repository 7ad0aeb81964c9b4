package text

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"dsfs/internal/content/columnar/column"
)

// written gives one row that has only the value in a.
func written(t *testing.T, format Format, a *column.Array) string {
	var out bytes.Buffer
	w := NewWriter(format, []column.Path{{Name: "v", Steps: []int{0}}}, make([]byte, 0, BufferSize), func(full []byte) ([]byte, error) {
		if cap(full) != BufferSize {
			t.Errorf("the buffer grew to %d", cap(full))
		}
		out.Write(full)
		return full, nil
	})
	if err := w.Rows(&column.Batch{Rows: 1, Root: column.Array{Children: []*column.Array{a}}}); err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func single(field column.Field, value []byte) *column.Array {
	return &column.Array{Field: &field, Data: value, Starts: []int32{0}, Ends: []int32{int32(len(value))}}
}

func TestUnusualScalars(t *testing.T) {
	number := func(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }
	for want, a := range map[string]*column.Array{
		"+292277026596-12-04T15:30:07": single(column.Field{Kind: column.Timestamp}, number(math.MaxInt64)),
		"-0001-12-31":                  single(column.Field{Kind: column.Date, Width: 4}, number(-719529)),
		"1969-12-31":                   single(column.Field{Kind: column.Date, Width: 8}, number(-1)),
		"24:00:00":                     single(column.Field{Kind: column.Time}, number(86400)),
		"-1200":                        single(column.Field{Kind: column.Decimal, Scale: -2}, number(-12)),
		"0.000":                        single(column.Field{Kind: column.Decimal, Scale: 3}, number(0)),
		"-1.29":                        single(column.Field{Kind: column.Decimal, Scale: 2, BigEndian: true}, []byte{0xff, 0x7f}),
		"{not JSON}":                   single(column.Field{Kind: column.JSON}, []byte("{not\nJSON}")),
		`{"months":0,"days":2,"nanoseconds":-1000000}`: single(column.Field{Kind: column.Interval}, number(-1<<32|2)),
		// As Spark stores it, wrapped around.
		"+290000-12-30T23:00:00.000000000": single(column.Field{Kind: column.Timestamp, Scale: 9},
			append(number(-32509551616000), number(-105862232)[:4]...)),
	} {
		if got := written(t, Field, a); got != want+"\n" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHalvesReadBack(t *testing.T) {
	half := func(bits int) float64 { return float([]byte{byte(bits), byte(bits >> 8)}) }
	for bits := 1; bits < 0x7bff; bits++ {
		text := string(appendFloat(nil, half(bits), 2))
		if back, err := strconv.ParseFloat(text, 64); err != nil || 2*back < half(bits-1)+half(bits) || 2*back > half(bits)+half(bits+1) {
			t.Fatalf("%v became %s", half(bits), text)
		}
	}
}

func TestLongValuesPassThroughAFixedBuffer(t *testing.T) {
	const n = 100_000
	item := single(column.Field{Kind: column.String}, bytes.Repeat([]byte("\x00\",é"), n))
	list := &column.Array{Field: &column.Field{Kind: column.List}, Starts: []int32{0}, Ends: []int32{1}, Children: []*column.Array{item}}
	want := `["` + strings.Repeat(`\u0000\",é`, n) + `"]`
	if written(t, JSONL, list) != fmt.Sprintf(`{"v":%s}`+"\n", want) {
		t.Error("the JSON differs")
	}
	for a, want := range map[*column.Array]string{list: want, item: string(item.Data)} {
		if row, err := csv.NewReader(strings.NewReader(written(t, CSV, a))).Read(); err != nil || len(row) != 1 || row[0] != want {
			t.Errorf("the CSV differs: %v", err)
		}
	}
}
