package serve

import (
	"bytes"
	"net/http"
	"testing"
)

func TestAViewThatDoesNotFitItsFilesIsTheClientsError(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{
		"a.csv": []byte("id,x\n1,a\n"), "b.csv": []byte("x,id\nb,2\n"),
		"words.tsv": []byte("yes\toui\nno\tnon\n"), "list.json": []byte("[\n{}\n]\n"),
	})
	for path, advice := range map[string]string{
		"@join/all.csv":        "before @join",
		"@shuffle=1/words.tsv": ",noheader",
		"@shuffle=1/list.json": "put @jsonl first",
	} {
		got := r.ask("GET", path)
		if got.status != http.StatusUnprocessableEntity || !bytes.Contains(got.body, []byte(advice)) {
			t.Errorf("%s: got %d %q, %v", path, got.status, got.body, got.err)
		}
	}
}
