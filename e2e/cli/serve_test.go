package cli

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

func TestServe(t *testing.T) {
	testenv.Program(t, "curl")
	env, text := withShards(t), noise(1, 60_000)
	stored := zst(t, text)
	env.Write("data/large.txt.zst", stored)
	env.Write("data/cut.txt.zst", stored[:len(stored)-9])
	server := env.Command("dsfs", "serve", "--log-file", "log", "./data")
	out, err := server.StdoutPipe()
	if err != nil || server.Start() != nil {
		t.Fatal("cannot start the server")
	}
	lines := bufio.NewReader(out)
	url, _ := lines.ReadString('\n')
	env.Setenv("URL", strings.TrimSpace(url))
	parts := strings.Split(url, "/")

	equal(t, env.Shell(`curl -fsS "$URL"large.txt`), text)
	equal(t, env.Shell(`curl -fsS -r 64-127 "$URL/large.txt"; curl -fsS "$URL/@lines=2/a.txt"`), text[64:128]+"a2\n")
	mentions(t, env.Shell(`curl -fsSI "$URL"large.txt`), "Content-Length: 3840000")
	exits(t, env.TryShell(`curl -fsS -o /dev/null "$URL"cut.txt`), 56) // a reset

	shown := env.Run("status") + env.Run("status", "--json")
	mentions(t, shown, "http://"+parts[2], "cut.txt", "corrupt")
	if err := server.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if rest, _ := io.ReadAll(lines); server.Wait() != nil || len(rest) > 0 {
		t.Errorf("the server ended with %v, after %q", server.ProcessState, rest)
	}
	log, _ := os.ReadFile(env.Path("log"))
	if mentions(t, string(log), "cut.txt"); strings.Contains(shown+string(log), parts[3]) {
		t.Errorf("the token shows in:\n%s%s", shown, log)
	}
}

func TestServeAroundACommand(t *testing.T) {
	testenv.Program(t, "curl")
	env := withShards(t)
	result := env.Try("serve", "./data", "--", "sh", "-c", `curl -fsS "$DSFS_URL"sub/c.txt; exit 7`)
	exits(t, result, 7)
	equal(t, result.Stdout+result.Stderr, "c1\n")
	exits(t, env.Try("serve", "--listen", "localhost", "./data"), 2)
	if dsfstest.New(t).RunExamples("docs/serve.md") == 0 {
		t.Error("the page has no examples")
	}
}
