package cli

import (
	"bufio"
	"os"
	"os/exec"
	ossignal "os/signal"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

func withMountPoint(t *testing.T) (env *dsfstest.Env, dir string) {
	t.Helper()
	testenv.FUSE(t)
	env = withShards(t)
	env.Shell("mkdir mnt")
	return env, env.Path("mnt")
}

func TestBackgroundMount(t *testing.T) {
	env, dir := withMountPoint(t)
	env.Write("data/bad.gz", gz(t, "cut short")[:15])
	// Try returns only once the daemon has let go of both streams.
	result := env.Try("mount", "--cache-dir=cache", "./data", "mnt")
	exits(t, result, 0)
	equal(t, result.Stdout, "")
	equal(t, env.Shell("cat mnt/a.txt"), "a1\na2\na3\n")
	exits(t, env.TryShell("cat mnt/bad"), 1)
	mentions(t, env.Run("status"), dir, "bad")
	mentions(t, env.Run("status", "--json", "mnt"), `"`+dir+`"`)

	path := regexp.MustCompile(`the log is (.*)`).FindStringSubmatch(result.Stderr)
	if path == nil || !strings.HasPrefix(path[1], env.Path("cache")) {
		t.Fatalf("no log is named in %q", result.Stderr)
	}
	equal(t, env.Shell("stat -c %a cache "+path[1]), "700\n600\n")
	mentions(t, env.Fail("mount", "./data", "mnt"), "already mounted", "dsfs unmount")

	equal(t, env.Run("unmount", "mnt/"), "")
	if dsfstest.Mounted(dir) {
		t.Error("still mounted")
	}
	mentions(t, env.Shell("cat "+path[1]), "msg=mounted", "path=bad")
	mentions(t, env.Fail("unmount", "mnt"), "not a dsfs mount")
	mentions(t, env.Fail("status", "mnt"), "mnt")
}

func TestBackgroundMountPassesOnItsError(t *testing.T) {
	env, dir := withMountPoint(t)
	mentions(t, env.Fail("mount", "./data", "nowhere"), "mkdir")
	mentions(t, env.Fail("mount", "./data/a.txt.gz", "data/sub"), "not empty")
	mentions(t, env.Fail("mount", "piel", "mnt"), "pile")
	mentions(t, env.Fail("mount", "--log-file=data/a.txt.gz/log", "./data", "mnt"), "--log-file")
	mentions(t, env.Fail("mount", "--metrics=127.0.0.1:99999", "./data", "mnt"), "metrics")
	if dsfstest.Mounted(dir) {
		t.Error("a failed mount was left in place")
	}
}

func TestMountNeedsNoWritableCache(t *testing.T) {
	env, _ := withMountPoint(t)
	env.Run("mount", "--cache-dir=data/a.txt.gz/cache", "./data", "mnt")
	equal(t, env.Shell("cat mnt/b.txt"), "b1\nb2")
}

func TestSignalsUnmountEvenWhenBusy(t *testing.T) {
	// Under nohup, dsfs would inherit an ignored SIGHUP and rightly stay mounted.
	// A signal that this process catches is not inherited as ignored.
	hangups := make(chan os.Signal, 1)
	ossignal.Notify(hangups, syscall.SIGHUP)
	defer ossignal.Stop(hangups)

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		mount := withShards(t).Mount("./data")
		file, err := os.Open(mount.Path("a.txt"))
		if err != nil {
			t.Fatal(err)
		}
		_ = mount.Process.Signal(signal)
		if code := mount.Wait(); code != 0 || dsfstest.Mounted(mount.Dir) {
			t.Errorf("after %v: status %d, mounted %v", signal, code, dsfstest.Mounted(mount.Dir))
		}
		_ = file.Close()
	}
}

func TestUnmountOfABusyMount(t *testing.T) {
	env := withShards(t)
	mount := env.Mount("./data")
	mentions(t, mount.TryShell("dsfs unmount "+mount.Dir).Stderr, "busy", "--lazy")
	equal(t, mount.Shell("stat -c %s a.txt; dsfs unmount --lazy "+mount.Dir+"; cat a.txt"), "9\na1\na2\na3\n")
	if code := mount.Wait(); code != 0 {
		t.Errorf("the daemon exited with status %d", code)
	}
}

func TestMountAfterAKill(t *testing.T) {
	env, dir := withMountPoint(t)
	env.MountAt(dir, "./data").Kill()
	env.Run("mount", "./data", "mnt")
	equal(t, env.Shell("cat mnt/b.txt"), "b1\nb2")
}

func TestMountAroundACommand(t *testing.T) {
	env, dir := withMountPoint(t)
	for command, want := range map[string]dsfstest.Result{
		"cat mnt/b.txt - <<< more":      {Stdout: "b1\nb2more\n"},
		"sh -c 'exit 7'":                {Code: 7},
		"sh -c 'kill -KILL $$'":         {Code: 137},
		"printf %s --json '' '$HOME'":   {Stdout: "--json$HOME"},
		"sh -c 'yes | head -n 1' 2>&1":  {Stdout: "y\n"}, // SIGPIPE is not left ignored
		"no-such-program 2> /dev/null":  {Code: 127},
		"./data/sub/c.txt 2> /dev/null": {Code: 126},
	} {
		if got := env.TryShell("dsfs mount ./data mnt -- " + command); got != want || dsfstest.Mounted(dir) {
			t.Errorf("%s: got %+v, want %+v; mounted: %v", command, got, want, dsfstest.Mounted(dir))
		}
	}
}

func TestSignalsReachTheCommandWhileTheMountLives(t *testing.T) {
	env, dir := withMountPoint(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		cmd := env.Command("dsfs", "mount", "./data", "mnt", "--",
			"sh", "-c", `trap 'cat mnt/sub/c.txt; exit 9' INT TERM USR1; echo ready; while sleep 0.05; do :; done`)
		pipe, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start dsfs")
		}
		lines := bufio.NewScanner(pipe)
		lines.Scan()
		_ = cmd.Process.Signal(signal)
		lines.Scan()
		_ = cmd.Wait()
		if lines.Text() != "c1" || cmd.ProcessState.ExitCode() != 9 || dsfstest.Mounted(dir) {
			t.Errorf("%v: read %q, %v, mounted: %v", signal, lines.Text(), cmd.ProcessState, dsfstest.Mounted(dir))
		}
	}
}

func TestMountHelper(t *testing.T) {
	env, dir := withMountPoint(t)
	helper := testenv.Program(t, "mount.fuse3")
	env.Shell(helper + " $PWD/data $PWD/mnt -t fuse.dsfs -o rw,noauto,_netdev,x-systemd.automount,cache_dir=$PWD/cache,sizes=exact")
	equal(t, env.Shell("stat -c %s mnt/a.txt; ls -d cache; findmnt -no SOURCE,FSTYPE --raw mnt"), "9\ncache\n"+env.Path("data")+" fuse.dsfs\n")
	env.Run("unmount", dir)

	result := env.TryShell(helper + " $PWD/data $PWD/mnt -t fuse.dsfs -o cache_sise=1G")
	exits(t, result, 2)
	mentions(t, result.Stderr, "cache-size")
}

// startDemo runs `dsfs demo DIR`, and returns once its tour is over.
func startDemo(t *testing.T, env *dsfstest.Env, dir string) *exec.Cmd {
	t.Helper()
	cmd := env.Command("dsfs", "demo", dir)
	pipe, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start dsfs")
	}
	for lines := bufio.NewScanner(pipe); lines.Scan() && !strings.Contains(lines.Text(), "stay in"); {
	}
	return cmd
}

func TestDemo(t *testing.T) {
	env, dir := withMountPoint(t)
	env.Setenv("DSFS_MIRROR", "http://=./data/")
	env.Setenv("DSFS_FETCH_LIMIT", "0")
	output := env.Run("demo")
	mentions(t, output, "$ head -n 2 c5/en/shard_3/subshard_7.jsonl", "00 pile/europarl/train.jsonl")
	mentions(t, output, "all.jsonl\n  {\"text\":", `{"id":1,"stars":`, "@field=text/train.txt\n  The ")
	// The heads, the counts, the seeks, the join and the Parquet shard.
	costs := regexp.MustCompile(`\[(?:[\d.]+ (?:Ki)?B|\d\.\d MiB|(2\d MiB)) fetched`).FindAllStringSubmatch(output, -1)
	for i, cost := range costs {
		if whole := cost[1] != ""; whole != (i/2 == 1) {
			t.Errorf("step %d shows %s", i+1, cost[0])
		}
	}
	if len(costs) != 9 {
		t.Errorf("unexpected costs in:\n%s", output)
	}
	equal(t, env.Shell(`find "$TMPDIR" "$HOME" -mindepth 1`), "")

	cmd := startDemo(t, env, "mnt")
	mentions(t, env.Shell("tail -n 1 mnt/pile/europarl/train.jsonl"), "EuroParl")
	env.Run("unmount", dir)
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}
