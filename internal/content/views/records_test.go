package views

import "testing"

func TestAJoinOfTablesHasEveryTextFileInItsSplit(t *testing.T) {
	c := newCorpus(t)
	for _, name := range []string{"a.part1", "a.part2", "b.csv", "b.txt", "c.test", "c.train"} {
		c.put(name, []byte("from\n"+name+"\n"))
	}
	if got, want := c.list("@table"), "a.csv a.part2.csv b.csv b.txt.csv c.test.csv c.train.csv"; got != want {
		t.Errorf("listed %s, want %s", got, want)
	}
	c.expect(map[string]string{
		"@table/a.part2.csv":     "from\na.part2\n",
		"@table/@join/train.csv": "from\na.part1\na.part2\nb.csv\nb.txt\nc.train\n",
		"@table/@join/test.csv":  "from\nc.test\n",
	})
}
