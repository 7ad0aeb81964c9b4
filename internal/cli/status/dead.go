package status

import (
	"context"
	"fmt"
	"slices"
	"time"

	"dsfs/fs"
	"dsfs/internal/base/printable"
)

// probeTime bounds the wait for a mount. A dead one answers at once, with an error.
const probeTime = 2 * time.Second

// deadReports describes this user's mounts whose daemons have died.
func deadReports(ctx context.Context, alive []Report) []Report {
	var dead []Report
	for _, dir := range fs.MountPoints() {
		answered := slices.ContainsFunc(alive, func(r Report) bool { return r.Dir == dir })
		if answered || !isDead(ctx, dir) {
			continue
		}
		report := emptyReport()
		report.Dir = dir
		report.Dead = true
		report.Problem = remedy(dir)
		dead = append(dead, report)
	}
	return dead
}

func isDead(ctx context.Context, dir string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	answer := make(chan bool, 1)
	go func() { answer <- fs.Abandoned(dir) }()
	select {
	case dead := <-answer:
		return dead
	case <-ctx.Done():
		return false
	}
}

func remedy(dir string) string {
	return fmt.Sprintf("its daemon was killed or has crashed; run the same `dsfs mount` again, or `dsfs unmount %s`", printable.String(dir))
}
