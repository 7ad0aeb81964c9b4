package stores

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"dsfs/internal/testkit/s3test"
)

// BenchmarkLargePrefix mounts and lists a prefix of 100,000 objects.
func BenchmarkLargePrefix(b *testing.B) {
	const objects = 100_000
	server := s3test.New(b)
	for i := range objects {
		server.Set(fmt.Sprintf("data/shard-%08d.jsonl.zst", i), []byte("x"))
	}
	m := machine(b, server.Env()...)
	for b.Loop() {
		began, before := time.Now(), server.Requests()
		mount := m.Mount("s3://bucket/data/")
		b.ReportMetric(time.Since(began).Seconds(), "mount-s")
		b.ReportMetric(float64(server.Requests()-before), "mount-requests")

		began = time.Now()
		if listed := strings.Count(mount.Shell("ls"), "\n"); listed != objects {
			b.Fatalf("listed %d objects", listed)
		}
		b.ReportMetric(time.Since(began).Seconds(), "ls-s")

		daemon, err := procfs.NewProc(mount.Process.Pid)
		if err != nil {
			b.Fatal(err)
		}
		status, err := daemon.NewStatus()
		if err != nil {
			b.Fatal(err)
		}
		stat, err := daemon.Stat()
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(status.VmHWM>>20), "peak-MiB")
		b.ReportMetric(stat.CPUTime(), "daemon-cpu-s")
		mount.Unmount()
	}
}
