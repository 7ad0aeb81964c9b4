package share

import (
	"fmt"
	"strings"
	"testing"
)

func environment(vars string) func(string) string {
	return func(name string) string {
		for _, v := range strings.Fields(strings.ReplaceAll(vars, "@", "SLURM_ARRAY_TASK_")) {
			if value, ok := strings.CutPrefix(v, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func TestParse(t *testing.T) {
	for _, c := range []struct{ text, vars, want string }{
		{"0of1", "", "0of1"},
		{" 07 OF 8", "", "7of8"},
		{"8of8", "", "count from 0"},
		{"0of0", "", "count from 0"},
		{"1/8", "", "write KofN"},
		{"of8", "", "write KofN"},
		{"-1of8", "", "write KofN"},
		{"auto", "", "found none of"},
		{"auto", "@ID=3 @COUNT=4", "3of4"},
		{"auto", "@ID=1 @COUNT=4 @MIN=1 @MAX=4 @STEP=1", "0of4"},
		{"auto", "@ID=9 @COUNT=3 @MIN=1 @MAX=9 @STEP=4", "2of3"},
		{"auto", "@ID=5 @COUNT=3 @MIN=1 @MAX=9 @STEP=1", "not evenly spaced"},
		{"auto", "@ID=4 @COUNT=4", "count from 0"},
		{"auto", "@ID=3", "SLURM_ARRAY_TASK_COUNT"},
		{"auto", "@ID=x @COUNT=4", "SLURM_ARRAY_TASK_ID"},
		{"auto", "@ID=1 @COUNT=2 SLURM_PROCID=0 SLURM_NTASKS=4", "1of2"},
		{"auto", "SLURM_PROCID=0 SLURM_NTASKS=4", "0of1"}, // the batch script itself
		{"auto", "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=4", "0of4"},
		{"auto", "SLURM_PROCID=2 SLURM_NTASKS=4", "2of4"},
		{"Auto", "JOB_COMPLETION_INDEX=2 JOB_COMPLETIONS=5", "2of5"},
		{"auto", "JOB_COMPLETION_INDEX=2", "set JOB_COMPLETIONS"},
	} {
		share, err := Parse(c.text, environment(c.vars))
		if err == nil && share.String() != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with %q: got %v, %v; want %s", c.text, c.vars, share, err, c.want)
		}
	}
}

func TestTheTasksOfAnArrayDoEachUnitOnce(t *testing.T) {
	var done [100]int
	for id := 5; id <= 11; id += 3 {
		for task := range 2 {
			vars := fmt.Sprintf("@ID=%d @COUNT=3 @MIN=5 @MAX=11 @STEP=3 SLURM_PROCID=%d SLURM_STEP_NUM_TASKS=2", id, task)
			share, err := Parse("auto", environment(vars))
			if err != nil {
				t.Fatal(err)
			}
			for n := range done {
				if share.Has(int64(n)) {
					done[n]++
				}
			}
		}
	}
	for n, times := range done {
		if times != 1 {
			t.Fatalf("unit %d was done %d times", n, times)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("3of8", "")
	f.Add("auto", "@ID=9 @COUNT=3 @MIN=1 @MAX=9 @STEP=4 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2")
	f.Fuzz(func(t *testing.T, text, vars string) {
		if share, err := Parse(text, environment(vars)); err == nil && !share.Has(share.K) {
			t.Fatalf("%v is empty", share)
		}
	})
}
