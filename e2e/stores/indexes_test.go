package stores

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"dsfs/internal/testkit/dsfstest"
)

func TestSecondMachineNeedsNoScan(t *testing.T) {
	for _, scheme := range []string{"folder", "gs", "s3", "http", "hf"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			origin, shared := start(t, "http"), start(t, scheme)
			source, indexStore := origin.hold(shards()...), shared.root+"indexes"
			first := machine(t, shared.env...)
			switch scheme {
			case "gs", "s3":
				first.Run("index", "--index-store", indexStore, source)
			case "folder":
				indexStore = first.Path("indexes")
				first.Run("index", "--index-store", indexStore, source)
			default:
				wantPhrase(t, first.Fail("index", "--index-store", indexStore, source), "read-only")
				first.Run("index", "--index-store", "indexes", source)
				for path, content := range filesIn(t, first.Path("indexes")) {
					shared.set("indexes/"+path, content)
				}
			}

			before := origin.data.Bytes()
			second, a, b := machine(t, shared.env...), shards()[0], shards()[1]
			mount := second.Mount("--index-store", indexStore, source)
			want(t, "ls -l", mount.Shell("ls -l | awk 'NR > 1 {print $5}'"), fmt.Sprintf("%d\n%d\n", len(a.plain), len(b.plain)))
			wantPhrase(t, second.Run("count", "--index-store", indexStore, source), fmt.Sprint(a.lines()+b.lines(), " total"))
			if fetched := origin.data.Bytes() - before; fetched > 4 { // the mount and the count pin each shard with one byte
				t.Errorf("sizes and counts fetched %d bytes of data", fetched)
			}
			want(t, "a seek", mount.Shell(fmt.Sprintf("cat @lines=%d/%s", a.lines(), a.shown)), a.lastLine())
			if fetched := origin.data.Bytes() - before; fetched > int64(len(a.stored))*3/4 {
				t.Errorf("a seek fetched %d of %d bytes", fetched, len(a.stored))
			}
		})
	}
}

func TestUnfitIndexesAreIgnored(t *testing.T) {
	old, fresh := shards()[1], newShard("b.jsonl.gz", 9, 46_000)
	for _, c := range []struct {
		name, phrase string
		spoil        func(index []byte) []byte
		stored       shard
	}{
		{"cut", "damaged", func(index []byte) []byte { return index[:len(index)-5] }, old},
		{"flipped", "damaged", func(index []byte) []byte { index[len(index)-20] ^= 1; return index }, old},
		{"too new", "newer", func(index []byte) []byte { index[8]++; return index }, old},
		{"stale", "another version", func(index []byte) []byte { return index }, fresh},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			origin, first := start(t, "http"), machine(t)
			source, indexStore := origin.hold(old), first.Path("indexes")
			first.Run("index", "--index-store", indexStore, source)
			for path, content := range filesIn(t, indexStore) {
				first.Write("indexes/"+path, c.spoil(content))
			}
			origin.hold(c.stored)
			mount := machine(t).Mount("--index-store", indexStore, source)
			want(t, "tail", mount.Shell("tail -n 1 b.jsonl"), c.stored.lastLine())
			wantPhrase(t, mount.Log(), c.phrase)
		})
	}
}

// together runs a script on several new machines at once, and then checks that
// each object was fetched once and that the index store is complete.
func together(t *testing.T, machines int, prepare func(k int, source, indexStore string) (script string, env []string)) {
	origin, shared := start(t, "http"), start(t, "s3")
	var all []shard
	var stored int64
	for i := range 20 {
		all = append(all, newShard(fmt.Sprintf("%02d.jsonl.gz", i), uint64(i), 500))
		stored += int64(len(all[i].stored))
	}
	source, indexStore := origin.hold(all...), shared.root+"indexes"
	var group sync.WaitGroup
	for k := range machines {
		script, env := prepare(k, source, indexStore)
		command := machine(t, append(env, shared.env...)...).Command("bash", "-c", script)
		group.Go(func() {
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("machine %d: %v\n%s", k, err, output)
			}
		})
	}
	group.Wait()
	last := machine(t, shared.env...)
	wantPhrase(t, last.Run("count", "--index-store", indexStore, source), "10000 total")
	last.Run("index", "--index-store", indexStore, source)
	pins := int64(2 * len(all)) // the last two commands fetch one byte of each object
	if origin.data.Bytes() != stored+pins {
		t.Errorf("fetched %d bytes of objects that hold %d", origin.data.Bytes(), stored)
	}
}

func TestSlurmExample(t *testing.T) {
	t.Parallel()
	together(t, 3, func(k int, source, indexStore string) (string, []string) {
		script := filepath.Join(dsfstest.Root(t), "examples/slurm/index.sbatch")
		return fmt.Sprintf("'%s' '%s' '%s'", script, indexStore, source),
			[]string{fmt.Sprint("SLURM_ARRAY_TASK_ID=", k), "SLURM_ARRAY_TASK_COUNT=3", "SLURM_ARRAY_TASK_MIN=0", "SLURM_ARRAY_TASK_MAX=2", "SLURM_ARRAY_TASK_STEP=1",
				"SLURM_STEP_NUM_TASKS=4", "SLURM_PROCID=0", // inherited from an srun shell
			}
	})
}

func TestKubernetesExample(t *testing.T) {
	t.Parallel()
	container, completions := dsfstest.KubernetesJob(t, "index-job.yaml")
	together(t, completions, func(k int, source, indexStore string) (script string, env []string) {
		for _, variable := range container.Env {
			env = append(env, variable.Name+"="+variable.Value)
		}
		return strings.Replace(strings.Join(container.Command, " "), "$(SOURCE)", "'"+source+"'", 1),
			append(env, fmt.Sprint("JOB_COMPLETION_INDEX=", k), "DSFS_INDEX_STORE="+indexStore, "DSFS_CACHE_DIR="+t.TempDir()+"/dsfs")
	})
}
