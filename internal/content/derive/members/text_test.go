package members

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"dsfs/internal/testkit/testenv"
)

func TestTextAndReprAgreeWithPython(t *testing.T) {
	pieces := []string{
		"a", "ordinary text", " ", "'", `"`, `\`, "\n", "\r", "\t", "\b", "\x00", "\x1f", "\x7f", "é", "\u0085", "\u00a0", "\u00ad", "\u200b", "\u2028",
		"\ufeff", "\ufffd", "\ue000", "日", "😀", "\U000e0001", "\x80", "\xc0\xaf", "\xc3", "\xe0\x80", "\xe6\x97", "\xed\xa0\x80", "\xf0\x9f\x98", "\xf4\x90", "\xff",
	}
	random := rand.New(rand.NewPCG(1, 1))
	var cases bytes.Buffer
	for range 3000 {
		var text []byte
		for range random.IntN(7) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		fmt.Fprintf(&cases, "[\"%x\", %s, %s]\n", text, AppendString(nil, text), AppendString(nil, appendRepr(nil, text)))
	}
	python := exec.Command(testenv.Program(t, "python3"), "-c", `
import json, sys
for line in sys.stdin.buffer:
    raw, text, name = json.loads(line)
    raw = bytes.fromhex(raw)
    assert text == raw.decode("utf-8", "ignore"), ascii(line)
    assert name == repr(raw.decode("utf-8", "surrogateescape")), ascii(line)
`)
	python.Stdin = &cases
	if output, err := python.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func TestTextKeepsItsReleasedEscapes(t *testing.T) {
	const want = `"\b\f\u001f` + "\x7f/é" + `\u0085\u2028\u2029\""`
	if got := AppendString(nil, []byte("\b\f\x1f\x7f/\xe2\x80é\u0085\u2028\xff\u2029\"\xc2")); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte("eight by\"tes \\ \x1f\xf0\x9f\x98\x80\xf0\x9f\u2028"), 17)
	f.Fuzz(func(t *testing.T, text []byte, cut int) {
		whole := AppendString(nil, text)
		var back string
		if err := json.Unmarshal(whole, &back); err != nil || back != strings.ToValidUTF8(string(text), "") {
			t.Fatalf("%q became %s, %v", text, whole, err)
		}
		cut = wholeRunes(text[:uint(cut)%uint(len(text)+1)])
		if pieces := appendText(appendText(nil, text[:cut]), text[cut:]); !bytes.Equal(pieces, whole[1:len(whole)-1]) {
			t.Fatalf("%q cut at %d became %s", text, cut, pieces)
		}
	})
}
