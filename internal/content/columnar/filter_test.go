package columnar_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/content/condition"
	"dsfs/internal/testkit/enginetest"
)

// parse takes a condition as @where does.
func parse(t testing.TB, text string) *condition.Condition {
	t.Helper()
	args := strings.SplitN(text, ",", 3)
	c, err := condition.Parse(args[0], args[1], args[2])
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// passesAsJSON is the model: the condition, applied to a line of JSON.
func passesAsJSON(c *condition.Condition, line string) bool {
	switch value := gjson.Get(line, c.Field); {
	case !value.Exists():
		return false
	case value.Type == gjson.Null:
		return c.Null()
	case value.IsBool():
		return c.Bool(value.Bool())
	case value.Type == gjson.Number:
		return c.Numeral([]byte(value.Raw))
	case value.Type == gjson.String:
		return c.String([]byte(value.Str))
	}
	return c.Nested()
}

func passing(lines []string, c *condition.Condition) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !passesAsJSON(c, line) })
}

func TestConditionsOnEveryTypeAgreeWithJSON(t *testing.T) {
	conditions := []string{
		"int,lt,0", "int,eq,9223372036854775807", "int,ge,9223372036854775807", "int,gt,1e30", "int,ne,0", "int,eq,null", "int,ge,-1e30",
		"small,le,7", "small,gt,6.5", "small,eq,7.0", "uint,gt,18446744073709551614", "uint,ge,-1", "uint,eq,1.8446744073709552e19",
		"bool,eq,true", "bool,ne,false", "double,ge,1", "double,lt,0", "double,ne,null", "double,ne,1", "double,eq,null", "double,has,1",
		"float,eq,0.1", "float,gt,0.1", "half,eq,0", "half,ge,0.1", "decimal,gt,1", "decimal,eq,1.50", "date,eq,2024-02-29", "utc,has,1970",
		"text,has,世", "text,maxlen,0", "text,ne,", "binary,eq,YWJj", "json,eq,s", "json,gt,2", "json.a.1,eq,2", "lists,ne,x", "lists.0.0,ge,2",
		"point.x,ne,1", "point.x,gt,1", "point.tags.1,eq,null", "names.a,eq,1", "none,eq,null",
	}
	for _, name := range typeSamples(t) {
		table := openDirect(sample(t, name))
		names := fieldNames(t, table)
		lines := expectedLines(t, names)
		for _, text := range conditions {
			c := parse(t, text)
			if top, _, _ := strings.Cut(c.Field, "."); slices.Contains(names, top) {
				same(t, name+" "+text, show(t, table.Where(c).JSONL(nil)), strings.Join(passing(lines, c), ""))
			}
		}
	}
}

func writeRows[T any](t testing.TB, rows []T, options ...parquet.WriterOption) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := parquet.Write(&out, rows, options...); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestInfinitiesAreNumbers(t *testing.T) {
	type row struct {
		ID  int32   `parquet:"id"`
		PPL float64 `parquet:"ppl"`
	}
	rows := []row{{1, 20}, {2, math.Inf(1)}, {3, math.NaN()}, {4, math.Inf(-1)}, {5, 5000}}
	for _, groupRows := range []int64{1, 2, 5} {
		table := openDirect(writeRows(t, rows, parquet.MaxRowsPerRowGroup(groupRows)))
		same(t, "the field", show(t, table.Field("ppl")), "20.0\ninf\n\n-inf\n5000.0\n")
		for text, want := range map[string]string{
			"ppl,gt,1000": "2\n5\n", "ppl,le,1000": "1\n4\n", "ppl,eq,inf": "2\n", "ppl,eq,NaN": "3\n",
			"ppl,ne,null": "1\n2\n4\n5\n", "ppl,ne,5000": "1\n2\n3\n4\n",
		} {
			same(t, text, show(t, table.Where(parse(t, text)).Field("id")), want)
		}
	}
}

func TestNumbersOfEveryWidthAgreeWithJSON(t *testing.T) {
	type row struct {
		Int32   int32   `parquet:"int32"`
		Int64   int64   `parquet:"int64"`
		Uint32  uint32  `parquet:"uint32"`
		Uint64  uint64  `parquet:"uint64"`
		Float32 float32 `parquet:"float32"`
		Float64 float64 `parquet:"float64"`
	}
	rows := []row{
		{math.MinInt32, math.MinInt64, 0, 0, -math.MaxFloat32, -math.MaxFloat64}, {-1, -1, 1, 1, -1, -1},
		{0, 0, 2, 2, float32(math.Copysign(0, -1)), 0}, {1, 1<<53 + 1, 1 << 31, 1 << 63, 0.9, 0.9}, {2, 1 << 53, 3, 3, 0, 5e-324},
		{math.MaxInt32, math.MaxInt64, math.MaxUint32, math.MaxUint64, math.MaxFloat32, math.MaxFloat64},
	}
	operands := []string{
		"0", "-0.0", "1", "-1", "0.9", "1e-60", "-2147483648", "2147483647", "4294967295", "9007199254740993", "9007199254740992.0",
		"-9223372036854775808", "9223372036854775807", "18446744073709551615", "1e300", "inf", "-inf",
	}
	// With one row in each group, the statistics decide too.
	for _, groupRows := range []int64{1, 6} {
		table := openDirect(writeRows(t, rows, parquet.MaxRowsPerRowGroup(groupRows)))
		lines := slices.Collect(strings.Lines(show(t, table.JSONL(nil))))
		for _, field := range fieldNames(t, table) {
			for _, operator := range []string{"eq", "ne", "lt", "le", "gt", "ge"} {
				for _, operand := range operands {
					c := parse(t, field+","+operator+","+operand)
					same(t, c.Key(), show(t, table.Where(c).JSONL(nil)), strings.Join(passing(lines, c), ""))
				}
			}
		}
	}
}

type scored struct {
	ID     int64    `parquet:"id"`
	Score  *float32 `parquet:"score,optional"`
	Dump   string   `parquet:"dump,dict"`
	Text   string   `parquet:"text"`
	Tokens []int32  `parquet:"tokens,list"`
}

func scoredRows(count, textSize int) []scored {
	random := rand.New(rand.NewPCG(7, 8))
	rows := make([]scored, count)
	for i := range rows {
		text := make([]byte, random.IntN(2*textSize))
		for j := range text {
			text[j] = 'a' + byte(random.Uint32()%26)
		}
		// The names differ only after the bytes that are kept of statistics, or before.
		dump := fmt.Sprint(4*i/count, strings.Repeat("-", 40), 8*i/count)
		rows[i] = scored{ID: int64(i), Dump: dump, Text: string(text), Tokens: []int32{1, 2, 3}[:i%4]}
		if random.IntN(10) > 0 {
			rows[i].Score = new(float32(random.IntN(1000)) / 1000)
		}
	}
	return rows
}

func TestFilteredRowsAreCountedSlicedResumedAndTraced(t *testing.T) {
	const count = 18000
	rows := scoredRows(count, 10)
	random := rand.New(rand.NewPCG(9, 10))
	for _, options := range [][]parquet.WriterOption{
		{parquet.MaxRowsPerRowGroup(700), parquet.PageBufferSize(2 << 10)},
		{parquet.PageBufferSize(8 << 10), parquet.DataPageVersion(1)},
	} {
		data := writeRows(t, rows, options...)
		all := slices.Collect(strings.Lines(show(t, openDirect(data).JSONL(nil))))
		for _, stack := range [][]string{
			{"score,ge,0.998"}, {"id,ge,16000", "score,ne,0.5"}, {"dump,eq," + rows[9000].Dump, "text,maxlen,1"}, {"id,lt,0"},
		} {
			want := all
			table := openDirect(data)
			for _, text := range stack {
				table = table.Where(parse(t, text))
				want = passing(want, parse(t, text))
			}
			file := table.JSONL(nil)
			// The first round tests rows as it goes, and the second has the stored answer.
			for range 2 {
				first := random.IntN(len(want) + 1)
				end := first + random.IntN(len(want)+2)
				for _, r := range [][2]int{{0, tree.End}, {first, end}, {first, tree.End}} {
					text := strings.Join(want[r[0]:min(r[1], len(want))], "")
					slice := file.Slice(int64(r[0]), int64(r[1]))
					same(t, fmt.Sprint(stack, r), show(t, slice), text)
					if len(text) > 2000 {
						checkResuming(t, slice, int64(len(text)/4), text)
					}
				}
				if got, err := table.Rows(t.Context(), tree.Wait); got != int64(len(want)) || err != nil {
					t.Fatalf("%v: %d rows, and %v; want %d", stack, got, err, len(want))
				}
				if first < len(want) {
					origin, err := producerOf(file.Slice(int64(first), tree.End)).Trace(t.Context(), 0)
					if err != nil || all[origin.Line] != want[first] {
						t.Fatalf("%v: row %d is traced to %v, and %v", stack, first, origin, err)
					}
				}
			}
		}
	}
}

func TestConditionsFetchOnlyWhatTheyNeed(t *testing.T) {
	rows := scoredRows(8000, 1000)
	data := writeRows(t, rows, parquet.MaxRowsPerRowGroup(1000))
	count := func(table *columnar.Table) int64 {
		lines, err := tree.Lines(t.Context(), table.JSONL(nil))
		if err != nil {
			t.Fatal(err)
		}
		return lines
	}
	readAll := func(table *columnar.Table) int64 {
		return int64(strings.Count(read(t, table.JSONL(nil), 0, tree.End), "\n"))
	}
	lastRow := func(table *columnar.Table) int64 {
		return int64(strings.Count(read(t, table.JSONL(nil).Slice(count(table)-1, tree.End), 0, tree.End), "\n"))
	}
	for _, c := range []struct {
		condition     string
		use           func(*columnar.Table) int64
		rows, percent int64
	}{
		{"score,gt,1", readAll, 0, 3},
		{"dump,eq,none", count, 0, 3},
		{"id,ne,7", count, 7999, 20},
		{"id,ge,7000", readAll, 1000, 18},
		{"dump,eq," + rows[0].Dump, readAll, 1000, 20},
		{"score,ge,0.5", lastRow, 1, 30},
	} {
		rig := enginetest.New(t)
		rig.Objects.Set(url, data)
		got := c.use(reopen(t, rig).Where(parse(t, c.condition)))
		rig.Close()
		if got != c.rows || rig.Objects.Fetched() > int64(len(data))*c.percent/100 {
			t.Errorf("%s: %d rows for %d of %d bytes", c.condition, got, rig.Objects.Fetched(), len(data))
		}
	}
}

func TestExtraFields(t *testing.T) {
	type row struct {
		N int32 `parquet:"n"`
	}
	table := openDirect(writeRows(t, []row{{1}, {2}})).With(
		columnar.Extra{Name: "lang", Value: "en"}, columnar.Extra{Name: "n", Value: "9"}, columnar.Extra{Name: "day", Null: true})
	same(t, "all", show(t, table.JSONL(nil)), `{"n":1,"lang":"en","day":null}`+"\n"+`{"n":2,"lang":"en","day":null}`+"\n")
	same(t, "named", show(t, table.CSV([]string{"day", "lang", "n"})), "day,lang,n\n,en,1\n,en,2\n")
	same(t, "no column", show(t, table.Field("lang")), "en\nen\n")
	same(t, "passing", show(t, table.Where(parse(t, "lang,eq,en")).Field("n")), "1\n2\n")
	same(t, "failing", show(t, table.Where(parse(t, "day,gt,0")).Field("n")), "")
	arrow := openDirect(sample(t, "types/zstd.arrows")).With(columnar.Extra{Name: "lang", Value: "en"})
	same(t, "of Arrow", show(t, arrow.Where(parse(t, "lang,ne,de")).Field("lang")), strings.Repeat("en\n", 40))
}

func TestAPartOfACorpusMayLackFields(t *testing.T) {
	table := openDirect(sample(t, "types/v2.parquet"))
	same(t, "the rows", show(t, table.JSONL([]string{"txet", "names.d"})), strings.Repeat(`{"txet":null,"names.d":null}`+"\n", 40))
	same(t, "a condition", show(t, table.Where(parse(t, "txet,ne,a")).JSONL(nil)), "")
	for name, want := range map[string]error{"text": nil, "names.a": nil, "txet": columnar.ErrNoField, "names.d": columnar.ErrNoField} {
		if err := table.Lacks(t.Context(), tree.Wait, name); !errors.Is(err, want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTableOfSeesOnlyShownFields(t *testing.T) {
	file := openDirect(sample(t, "types/v2.parquet")).JSONL([]string{"small", "point.x"})
	if _, ok := columnar.TableOf(file, []string{"int"}); ok {
		t.Error("a field that is not shown can be read")
	}
	table, ok := columnar.TableOf(file, []string{"point.x"})
	if !ok {
		t.Fatal("a shown field cannot be read")
	}
	const rows = `{"small":2147483647,"point.x":null}` + "\n" + `{"small":7,"point.x":null}` + "\n"
	same(t, "the rows", show(t, table.Where(parse(t, "point.x,eq,null")).JSONL(nil)), strings.Repeat(rows, 10))
}
