package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

func TestPartsFetchEachObjectOnceAndServeAnEmptyCache(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	var stored int64
	put := func(name string, content []byte) {
		origin.Set(name, content)
		stored += int64(len(content))
	}
	for i := range 4 {
		put(fmt.Sprintf("%d.zst", i), zst(t, noise(uint64(i), 50_000)))
		env.Write(fmt.Sprintf("members/%d", i), []byte(noise(uint64(i), 15_000)))
	}
	put("box.tar.gz", []byte(env.Shell("tar -C members -cz .")))
	source := origin.URL + "/{0.zst,1.zst,2.zst,3.zst,box.tar.gz}"
	env.Setenv("DSFS_INDEX_STORE", "shared")

	// An array of --array=1-5:2, on three machines.
	for task, want := range map[int]string{1: "2 files", 3: "5 files", 5: "1 file"} {
		mentions(t, env.Shell(fmt.Sprintf("SLURM_ARRAY_TASK_ID=%d SLURM_ARRAY_TASK_COUNT=3 SLURM_ARRAY_TASK_MIN=1 "+
			"SLURM_ARRAY_TASK_MAX=5 SLURM_ARRAY_TASK_STEP=2 dsfs index --cache-dir=cache%[1]d --part=auto '%s'", task, source)), want)
	}
	if fetched := origin.Bytes(); fetched < stored || fetched > stored+stored/20 {
		t.Errorf("indexing %d bytes fetched %d", stored, fetched)
	}

	before := origin.Bytes()
	mentions(t, env.Run("index", "--cache-dir=fresh1", source), "8 files indexed")
	mentions(t, env.Run("count", "--cache-dir=fresh2", source, "[0-3]"), "200000 total")
	if fetched := origin.Bytes() - before; fetched > 100 {
		t.Errorf("with shared indexes, %d bytes were fetched", fetched)
	}
}

func TestIndexPublishesWhatTheCacheAlreadyHas(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	env.Write("members/x", []byte(noise(1, 50_000)))
	origin.Set("box.tar.gz", []byte(env.Shell("tar -C members -cz .")))
	origin.Set("x.zst", zst(t, noise(2, 50_000)))
	source := origin.URL + "/{box.tar.gz,x.zst}"
	env.Run("count", source)

	before := origin.Bytes()
	env.Run("index", "--index-store=shared", source)
	mentions(t, env.Run("count", "--index-store=shared", "--cache-dir=fresh", source), "100000 total")
	if fetched := origin.Bytes() - before; fetched > 100 {
		t.Errorf("%d bytes were fetched", fetched)
	}
}

func TestIndexResumes(t *testing.T) {
	const lines = 600_000
	plain := noise(1, lines)
	var stored []byte // in frames, because noise makes checkpoints within one costly
	for part := range slices.Chunk([]byte(plain), 1<<20) {
		stored = append(stored, zst(t, string(part))...)
	}
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			env, origin := dsfstest.New(t), webtest.New(t)
			url := origin.Set("x.zst", stored)
			env.Setenv("DSFS_CACHE_SIZE", "0") // so that only the index can spare a download
			origin.SetFaults(webtest.Faults{Rate: 1 << 20})
			cmd := env.Command("dsfs", "index", "--connections=1", url)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			var saved int64
			for range 3 {
				env.Eventually("the index to grow", func() bool {
					before := saved
					partial, _ := filepath.Glob(env.CacheDir + "/dsfs-indexes/*/*.partial")
					for _, path := range partial {
						if info, err := os.Stat(path); err == nil {
							saved = info.Size()
						}
					}
					return saved > before
				})
			}
			_ = cmd.Process.Signal(signal)
			_ = cmd.Wait()
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != signal {
				t.Fatalf("dsfs ended with %v", cmd.ProcessState)
			}
			origin.SetFaults(webtest.Faults{})
			if list(t, env, url)[0].Indexed {
				t.Fatal("half a scan counts as indexed")
			}

			before := origin.Bytes()
			env.Run("index", url)
			if fetched := origin.Bytes() - before; fetched > int64(len(stored))-1<<20 {
				t.Errorf("resuming fetched %d of %d bytes", fetched, len(stored))
			}
			equal(t, env.Run("count", url), fmt.Sprintf("%d x\n", lines))
			equal(t, env.Run("cat", url, "@lines=500000-/x"), plain[499_999*64:])
			env.Run("verify", url)
		})
	}
}

func TestVerifyCatchesDamageThatTheCacheHides(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("data/good.gz", gz(t, "fine\n"))
	env.Write("members/x", []byte(noise(1, 20_000)))
	env.Shell("tar -C members -czf data/box.tar.gz .")
	env.Write("data/x.zst", zst(t, noise(2, 20_000)))
	env.Run("index", "./data")
	equal(t, env.Run("verify", "./data"), "3 files verified, 0 B fetched\n")

	origin := webtest.New(t)
	origin.SetQuirks(webtest.Quirks{Validators: webtest.LastModified})
	url := origin.Set("remote.zst", zst(t, noise(3, 20_000)))
	env.Run("index", url)
	before := origin.Bytes()
	env.Run("verify", url)
	if fetched := origin.Bytes() - before; fetched < before*9/10 {
		t.Errorf("verify fetched %d bytes, and index %d", fetched, before)
	}

	for _, name := range []string{"data/box.tar.gz", "data/x.zst"} {
		content, err := os.ReadFile(env.Path(name))
		if err != nil {
			t.Fatal(err)
		}
		content[len(content)/2] ^= 1
		env.Write(name, content)
	}
	result := env.Try("verify", "./data")
	exits(t, result, 1)
	equal(t, result.Stdout, "")
	mentions(t, result.Stderr, "dsfs: box", "dsfs: x: ", "2 failed, 1 done")
}

type cacheUsage struct {
	DataBytes  int64 `json:"data_bytes"`
	IndexBytes int64 `json:"index_bytes"`
}

func usage(t *testing.T, env *dsfstest.Env) (u cacheUsage) {
	t.Helper()
	if err := json.Unmarshal([]byte(env.Run("cache", "info", "--json")), &u); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestMountsShareFetchesEvenIfOneIsStopped(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	plain := noise(1, 100_000)
	origin.Set("shared.txt", []byte(plain))
	origin.Set("stopped.txt", []byte(plain))
	origin.SetFaults(webtest.Faults{Latency: 20 * time.Millisecond})
	source, script := origin.URL+"/{shared,stopped}.txt", ""
	var mounts []*dsfstest.Mount
	for i := range 3 {
		mounts = append(mounts, env.Mount("--scan-ahead=false", source))
		script += fmt.Sprintf("wc -l < %s & ", mounts[i].Path("shared.txt"))
	}
	equal(t, env.Shell(script+"wait"), "100000\n100000\n100000\n")
	if fetched := origin.Bytes(); fetched >= 2*int64(len(plain)) {
		t.Errorf("three mounts fetched %d bytes of %d", fetched, len(plain))
	}

	peer, asked := env.Command("dsfs", "count", source, "stopped.txt"), make(chan struct{})
	var first sync.Once
	origin.SetHook(func(_ http.ResponseWriter, r *http.Request) (answered bool) {
		if r.Method == http.MethodGet && !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			first.Do(func() { close(asked); answered = true })
		}
		if answered {
			<-r.Context().Done()
		}
		return answered
	})
	if err := peer.Start(); err != nil {
		t.Fatal(err)
	}
	<-asked
	_ = peer.Process.Signal(syscall.SIGSTOP)
	equal(t, string(mounts[0].Read("stopped.txt")), plain)
	_ = peer.Process.Kill()
	_ = peer.Wait()
}

func TestCacheDeletesOnlyItsOwnFiles(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	if u := usage(t, env); u != (cacheUsage{}) {
		t.Errorf("a cache that does not exist holds %+v", u)
	}
	env.Run("cache", "clear")

	// Someone points dsfs at a folder that is in use, and drops notes everywhere.
	env.Setenv("DSFS_CACHE_DIR", "mine")
	env.Write("mine/data/thesis.tex", []byte("keep"))
	for i := range 4 {
		env.Run("index", origin.Set(fmt.Sprintf("%d.zst", i), zst(t, noise(uint64(i), 50_000))))
	}
	env.Shell(`find mine -type d -exec sh -c 'echo keep > "$1/notes.txt"' sh {} \;`)
	const foreign = "find mine -name notes.txt -o -name thesis.tex | sort"
	before, full := env.Shell(foreign), usage(t, env)
	if full.DataBytes < 4<<20 || full.IndexBytes == 0 {
		t.Fatalf("the cache holds %+v", full)
	}

	env.Run("cache", "prune", "--cache-size=3MiB")
	if u := usage(t, env); u.DataBytes > 3<<20 || u.DataBytes == 0 || u.IndexBytes != full.IndexBytes {
		t.Errorf("after prune: %+v", u)
	}
	env.Run("cache", "clear")
	if u := usage(t, env); u != (cacheUsage{IndexBytes: full.IndexBytes}) {
		t.Errorf("after clear: %+v", u)
	}
	env.Run("cache", "clear", "--indexes")
	if u := usage(t, env); u != (cacheUsage{}) {
		t.Errorf("after clear --indexes: %+v", u)
	}
	equal(t, env.Shell(foreign), before)
	equal(t, env.Run("count", origin.URL+"/0.zst"), "50000 0\n")
}
