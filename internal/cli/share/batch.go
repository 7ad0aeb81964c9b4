package share

import (
	"os"
	"regexp"
	"strings"
)

var parentPattern = regexp.MustCompile(`(?m)^PPid:\s*(\d+)$`)

// inBatchScript reports whether the nearest slurmstepd above a process runs a batch
// script. Its title is then like "slurmstepd: [123.batch]", and else "[123.0]".
//
// No variable can tell, because sbatch passes on those of its caller. A script that
// is submitted from a shell under `srun -n 4` looks like the first of four tasks.
func inBatchScript(proc, pid string) bool {
	for {
		title, _ := os.ReadFile(proc + "/" + pid + "/cmdline")
		if strings.HasPrefix(string(title), "slurmstepd:") {
			return strings.Contains(string(title), ".batch")
		}
		status, _ := os.ReadFile(proc + "/" + pid + "/status")
		parent := parentPattern.FindSubmatch(status)
		if parent == nil {
			return false
		}
		pid = string(parent[1])
	}
}
