package format_test

import (
	"errors"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/enginetest"
)

func TestTextAboutTheWebIsNoErrorPage(t *testing.T) {
	for name, content := range map[string]string{
		"posts.tsv":     "<p>How do I sort a list?</p>\tpython\n<p>And a map?</p>\tgo\n",
		"posts.tsv.gz":  "<p>Decoded by the server</p>\tpython\n",
		"links.csv":     "<a href=x>one</a>,1\n",
		"column.csv":    "<div>one</div>\n<div>two</div>\n",
		"titles.tsv":    "<title>One</title>\t1\n",
		"pages.tsv":     "<!DOCTYPE html><html><body>Hello</body></html>\tham\n",
		"payloads.txt":  "<script>alert(1)</script>\n",
		"templates.log": "<body onload=x> was rendered\n",
	} {
		rig := enginetest.New(t)
		rig.Objects.Set(web+name, []byte(content))
		if got, err := read(t, open(t, rig, web+name)); err != nil || string(got) != content {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestPagesAreRefusedOnASureSign(t *testing.T) {
	for name, content := range map[string]string{
		"a.tsv":    "<html>\t<head><title>Sign in</title></head></html>",
		"b.csv":    "<!doctype html><title>Sorry</title><b>Well</b>, sign in</html>\n",
		"c.txt":    "<head>\n<title>Moved</title></head>",
		"d.jsonl":  "<h1>No JSON starts this way</h1>",
		"e.csv.gz": "<h1>Checking your browser</h1>",
	} {
		rig := enginetest.New(t)
		rig.Objects.Set(web+name, []byte(content))
		if got, err := read(t, open(t, rig, web+name)); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestHadoopsCodecsAreToldApartByName(t *testing.T) {
	// The first byte of this LZ4 chunk would also do as the size of a Snappy chunk.
	const run = "\x00\x00\x00\x2a\x00\x00\x00\x0b\x1fa\x01\x00\x11\x50aaaa\n"
	for name, c := range map[string]struct{ stored, want string }{
		"a.txt.lz4":     {run + run, strings.Repeat(strings.Repeat("a", 41)+"\n", 2)},
		"empty.txt.LZ4": {"\x00\x00\x00\x00", ""},
		"c.txt.snappy":  {"\x00\x00\x00\x02\x00\x00\x00\x04\x02\x04a\n", "a\n"},
	} {
		rig := enginetest.New(t)
		rig.Objects.Set(web+name, []byte(c.stored))
		if got, err := read(t, open(t, rig, web+name)); err != nil || string(got) != c.want {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}
