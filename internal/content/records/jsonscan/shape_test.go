package jsonscan

import "testing"

func TestShapeOf(t *testing.T) {
	for _, c := range []struct {
		head  string
		whole bool
		want  Shape
	}{
		{"", true, Lines},
		{"[INFO] not JSON\n", true, Lines},
		{"\uFEFF{\"a\":1}\r\n\n{\"a\":2}", true, Lines},
		{"{\"a\":1}\n{\"a\":\"cu", false, Lines},
		{"{\"a\":1,\n{\"a\":2}\n{\"a\":3}\n", true, Lines},
		{"[{\"a\":1}]\n[{\"a\":2}]\n", true, Lines},
		{"[{\"a\":1}]\n", true, Array},
		{" [\n {\"a\":", false, Array},
		{"{\n \"a\": 1\n}\n", true, Sequence},
		{"{\n \"a\": [1, 2", false, Sequence},
		{"{\"a\":1}\n{\"a\":2}{\"a\":3}", true, Sequence},
		{"{\"a\":1}\r{\"a\":2}\r", true, Sequence},
	} {
		if got := ShapeOf([]byte(c.head), c.whole); got != c.want {
			t.Errorf("%q has shape %d, want %d", c.head, got, c.want)
		}
	}
}
