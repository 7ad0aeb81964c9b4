package rows_test

import (
	"bufio"
	"errors"
	"strings"
	"testing"

	"dsfs/internal/content/rows"
)

func TestStreamsAreRefusedWhereJoinsAre(t *testing.T) {
	for _, c := range []struct {
		texts []string
		want  error
	}{
		{[]string{"0,1\n5,6\n", "", "0,1\n7,8\n"}, rows.ErrAmbiguous},
		{[]string{"0,1\n5,6\n", "2,3\n", "0,1\n7,8\n"}, nil},
		{[]string{"id, x\n1, a\n", "id, x\n2, b\n"}, nil},
		{[]string{"id, x\n1, a\n", "id,x\n2, b\n"}, rows.ErrMismatch},
	} {
		w := newWorld(t)
		if _, err := w.read(w.join("t.csv", rows.GuessHeader, c.texts...).File); !errors.Is(err, c.want) {
			t.Errorf("a join of %q gives %v", c.texts, err)
		}
		var state []byte
		var err error
		for _, text := range c.texts {
			trimmer := rows.NewTrimmer(rows.JoinOptionsFor("t.csv"), state)
			if _, _, err = trimmer.Trim(bufio.NewReader(strings.NewReader(text))); err != nil {
				break
			}
			state = trimmer.AppendState(nil)
		}
		if !errors.Is(err, c.want) {
			t.Errorf("a stream of %q gives %v", c.texts, err)
		}
	}
}
