package share

import (
	"os"
	"testing"
	"testing/fstest"
)

func TestInBatchScript(t *testing.T) {
	processes := fstest.MapFS{}
	for _, p := range []struct{ pid, parent, title string }{
		{"1", "0", "init"},
		{"10", "1", "slurmstepd: [7.batch]\x00"},
		{"11", "10", "/bin/bash\x00slurm_script\x00"},
		{"12", "11", "dsfs\x00index\x00"},
		{"20", "1", "slurmstepd: [7.0]\x00"},
		{"21", "20", "dsfs\x00index\x00a.batch\x00"},
		{"30", "1", "dsfs\x00"},
	} {
		processes[p.pid+"/cmdline"] = &fstest.MapFile{Data: []byte(p.title)}
		processes[p.pid+"/status"] = &fstest.MapFile{Data: []byte("Name:\tx\nPPid:\t" + p.parent + "\n")}
	}
	proc := t.TempDir()
	if err := os.CopyFS(proc, processes); err != nil {
		t.Fatal(err)
	}
	for pid, want := range map[string]bool{"12": true, "21": false, "30": false, "99": false} {
		if got := inBatchScript(proc, pid); got != want {
			t.Errorf("process %s: got %v", pid, got)
		}
	}
}
