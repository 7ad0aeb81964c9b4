// Package training runs the manual's page on training, and the cluster recipes that train.
package training

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

const corpusLines = 1200

func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	testenv.FUSE(t)
	const page = "docs/training.md"
	text, err := os.ReadFile(filepath.Join(dsfstest.Root(t), page))
	if err != nil {
		t.Fatal(err)
	}
	e := dsfstest.New(t)
	for _, manifest := range regexp.MustCompile("(?s)```yaml\n# (\\S+)\n(.*?)```").FindAllSubmatch(text, -1) {
		e.Write(string(manifest[1]), manifest[2])
	}
	reviews := os.DirFS(filepath.Join(dsfstest.Root(t), "testdata", "reviews"))
	if err := os.CopyFS(e.Path("reviews"), reviews); err != nil {
		t.Fatal(err)
	}
	if e.RunExamples(page) == 0 {
		t.Error("the page has no examples")
	}
}

// newCluster makes ./shards, of unequal lengths, and indexes them into ./indexes.
// It puts each of programs, a name and a script, on the PATH.
func newCluster(t *testing.T, programs map[string]string) *dsfstest.Env {
	e := dsfstest.New(t)
	for name, script := range programs {
		if err := os.Chmod(e.Write("bin/"+name, []byte("#!/bin/bash\n"+script)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	e.Setenv("PATH", e.Path("bin")+":"+strings.TrimSpace(e.Shell(`echo "$PATH"`)))
	e.Shell(fmt.Sprintf(`mkdir shards && seq %d | split -l 260 -d --filter 'gzip > shards/$FILE.jsonl.gz'`, corpusLines))
	e.Run("index", "--index-store", e.Path("indexes"), e.Path("shards"))
	return e
}

// wantEqualShares checks that the files rank-K hold every line of the corpus once, and equally many each.
func wantEqualShares(t *testing.T, e *dsfstest.Env, ranks int) {
	t.Helper()
	var all []string
	for k := range ranks {
		lines := strings.Fields(e.Shell(fmt.Sprint("cat rank-", k)))
		if len(lines) != corpusLines/ranks {
			t.Errorf("rank %d of %d read %d of %d lines", k, ranks, len(lines), corpusLines)
		}
		all = append(all, lines...)
	}
	want := strings.Fields(e.Shell(fmt.Sprint("seq ", corpusLines)))
	if !slices.Equal(slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(want))) {
		t.Error("the ranks did not read each line once")
	}
}

func TestSlurmJob(t *testing.T) {
	t.Parallel()
	testenv.FUSE(t)
	e := newCluster(t, map[string]string{
		"srun": `shift; for k in 0 1 2; do SLURM_PROCID=$k SLURM_NTASKS=3 "$@" || exit; done`,
	})
	e.Setenv("TMPDIR", t.TempDir())
	job := fmt.Sprintf(`'%s' "$PWD/indexes" "$PWD/shards" `, filepath.Join(dsfstest.Root(t), "examples/slurm/train.sbatch"))
	e.Shell(job + `sh -c 'cat "$DATA/@join,seed=0/@shuffle=0/@rank=${RANK}of$WORLD_SIZE,lanes=6/train.jsonl" > rank-$RANK'`)
	wantEqualShares(t, e, 3)
	if result := e.TryShell(job + `sh -c 'exit 7'`); result.Code != 7 {
		t.Errorf("a trainer's status of 7 became %d", result.Code)
	}
}

func TestKubernetesJob(t *testing.T) {
	t.Parallel()
	container, completions := dsfstest.KubernetesJob(t, "train-job.yaml")
	e := newCluster(t, map[string]string{"your-trainer": `cat > "rank-$JOB_COMPLETION_INDEX"`})
	for _, variable := range container.Env {
		e.Setenv(variable.Name, variable.Value)
	}
	e.Setenv("SOURCE", e.Path("shards"))
	e.Setenv("DSFS_INDEX_STORE", e.Path("indexes"))
	pod := func(k int) dsfstest.Result {
		e.Setenv("JOB_COMPLETION_INDEX", fmt.Sprint(k))
		e.Setenv("DSFS_CACHE_DIR", filepath.Join(t.TempDir(), "dsfs"))
		return e.Finish(e.Command(container.Command[0], container.Command[1:]...))
	}
	for k := range completions {
		if result := pod(k); result.Code != 0 {
			t.Fatalf("pod %d: %+v", k, result)
		}
	}
	wantEqualShares(t, e, completions)

	e.Shell("truncate -s 100 shards/x02.jsonl.gz")
	if result := pod(0); result.Code == 0 || !strings.Contains(result.Stderr, "x02.jsonl") {
		t.Errorf("a damaged shard gave %+v", result)
	}
}
