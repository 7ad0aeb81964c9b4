package stores

import (
	"fmt"
	"strings"
	"testing"

	"dsfs/internal/testkit/webtest"
)

func TestAServerThatGivesNoLength(t *testing.T) {
	t.Parallel()
	s := shards()[0]
	server := webtest.New(t)
	server.SetQuirks(webtest.Quirks{IgnoreRange: true, NoLength: true, FalseHead: true})
	const wholeBlocks = 3 << 20
	url := server.Set(s.name, s.stored)
	m := machine(t)

	// The rate keeps the socket's buffers from swallowing the object.
	server.SetFaults(webtest.Faults{Rate: 4 << 20})
	firstLine, _, _ := strings.Cut(string(s.plain), "\n")
	want(t, "first line", m.Run("cat", url, "@lines=1/"+s.shown), firstLine+"\n")
	if server.Bytes() >= int64(len(s.stored)) {
		t.Errorf("the first line cost %d bytes of %d", server.Bytes(), len(s.stored))
	}
	server.SetFaults(webtest.Faults{})
	if report := m.Run("describe", url); strings.Contains(report, " 0 B") {
		t.Errorf("it is described as empty:\n%s", report)
	}

	mount := m.Mount(url, server.Set("odd.txt", s.plain[:wholeBlocks+1]), server.Set("even.txt", s.plain[:wholeBlocks]))
	want(t, "tail", mount.Shell("tail -n 1 "+s.shown), s.lastLine())
	want(t, "sizes", mount.Shell("stat -c %s odd.txt even.txt"), fmt.Sprintf("%d\n%d\n", wholeBlocks+1, wholeBlocks))
	want(t, "odd", string(mount.Read("odd.txt")), string(s.plain[:wholeBlocks+1]))
	want(t, "even", string(mount.Read("even.txt")), string(s.plain[:wholeBlocks]))
	want(t, "from the disk cache", m.Run("cat", url), string(s.plain))
}
