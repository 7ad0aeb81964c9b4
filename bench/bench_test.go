package main

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

func TestEveryWorkloadRuns(t *testing.T) {
	testenv.FUSE(t)
	for _, program := range []string{"zstd", "gzip", "bzip2", "xz"} {
		testenv.Program(t, program)
	}
	dir := t.TempDir()
	o := options{size: 2 << 20, from: filepath.Join(dir, "it's text"), data: dir, out: dir, runs: 1, dsfs: dsfstest.Binary(t), patterns: append([]string{"*"}, optIn...)}
	err := writeFile(o.from, func(out io.Writer) error { return writeDocuments(out, string(codectest.Text(1, 2<<20)), 2<<20) })
	if err != nil {
		t.Fatal(err)
	}
	if err := run(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	var r report
	if data, err := os.ReadFile(filepath.Join(dir, "results.json")); err != nil || json.Unmarshal(data, &r) != nil || len(r.Workloads) != len(workloads) {
		t.Fatalf("results.json has %d of %d workloads; error %v", len(r.Workloads), len(workloads), err)
	}
	for _, o := range r.Workloads {
		for _, row := range o.Rows {
			if row.Failure != "" || row.Seconds <= 0 {
				t.Errorf("%s: %+v", o.Name, row)
			}
		}
	}
}

func TestWrongAnswerIsAFailure(t *testing.T) {
	testenv.Program(t, "curl")
	testenv.Program(t, "gzip")
	in := &inputs{dir: t.TempDir()}
	if err := os.WriteFile(in.path(corpus), []byte("one\ntwo\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(in.path(gz), codectest.Pipe(t, []byte("one\n"), "gzip"), 0o600); err != nil {
		t.Fatal(err)
	}
	b := &bench{inputs: in, origin: serve(t, in.dir), scratch: t.TempDir(), answers: map[string]string{}}
	entrants := tool{script: countLines}.entrants(b, gz)
	if _, err := b.try(t.Context(), entrants[len(entrants)-1], gz); err == nil || !strings.Contains(err.Error(), "wrong answer") {
		t.Errorf("error is %v", err)
	}
}

func serve(t *testing.T, dir string) *origin {
	o, err := newOrigin(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(o.close)
	return o
}

func TestOriginServesAndCountsARange(t *testing.T) {
	dir, content := t.TempDir(), codectest.Noise(1, 1<<20)
	if err := os.WriteFile(filepath.Join(dir, "x"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	o := serve(t, dir)
	request := httptest.NewRequest(http.MethodGet, "/x", nil)
	request.Header.Set("Range", "bytes=100-600099")
	reply := httptest.NewRecorder()
	o.ServeHTTP(reply, request)
	if !bytes.Equal(reply.Body.Bytes(), content[100:600100]) || o.sent.Load() != 600_000 {
		t.Errorf("sent %d bytes and counted %d", reply.Body.Len(), o.sent.Load())
	}
}

func TestDocumentsAreJSONLines(t *testing.T) {
	var out bytes.Buffer
	if err := writeDocuments(&out, string(codectest.Text(1, 20_000)), 100_000); err != nil || out.Len() < 100_000 {
		t.Fatalf("%d bytes, error %v", out.Len(), err)
	}
	for line := range bytes.Lines(out.Bytes()) {
		if !json.Valid(line) {
			t.Fatalf("not JSON: %s", line)
		}
	}
}

func TestChoose(t *testing.T) {
	for pattern, want := range map[string]int{"*": len(workloads) - len(optIn), "wc-gz*": 2, "*-19": 0, "seek-zst-19": 1, "typo": 0, "[": 0} {
		if chosen, err := choose([]string{pattern}); len(chosen) != want || (err != nil) != (want == 0) {
			t.Errorf("%q: %d workloads, want %d; error %v", pattern, len(chosen), want, err)
		}
	}
}

func TestReportShowsWinsLossesAndFailures(t *testing.T) {
	r := report{Workloads: []outcome{{Name: "scan", Rows: []row{
		{Entrant: dsfsName, figures: medians([]figures{{Seconds: 9}, {Seconds: 1}, {Seconds: 2}})},
		{Entrant: "a | b", figures: figures{Seconds: 1}},
		{Entrant: "<slow>", figures: figures{Seconds: 50}},
		{Entrant: "broken", Failure: "wrong answer"},
	}}}}
	for _, want := range []string{`| a \| b | 1.00 s | 2.00× slower |`, "| 50.0 s | 25.0× faster |", "| broken | failed |"} {
		if !strings.Contains(r.markdown(), want) {
			t.Errorf("no %q in\n%s", want, r.markdown())
		}
	}
	var svg struct {
		Text []string `xml:"text"`
	}
	err := xml.Unmarshal([]byte(r.chart()), &svg)
	if text := strings.Join(svg.Text, ","); err != nil || !strings.HasSuffix(text, "scan,a | b,2.00× slower,,<slow>,25.0× faster") {
		t.Errorf("chart says %q; error %v", text, err)
	}
}
