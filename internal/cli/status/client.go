package status

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"dsfs/fs"
	"dsfs/internal/base/mountpoint"
	"dsfs/internal/base/printable"
)

// Query gives the reports of this user's mounts, in order of mount point, and then
// those of dead mounts. With a dir, it gives only that of the live mount that holds
// it, or an error.
func Query(ctx context.Context, dir string) ([]Report, error) {
	if dir == "" {
		reports := ask(ctx, "")
		return append(reports, deadReports(ctx, reports)...), nil
	}
	path, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	mounts := fs.MountPoints()
	// From the root down, so that no name inside a mount is ever looked up.
	reached := "/"
	for name := range strings.SplitSeq(path, "/") {
		reached, err = mountpoint.Resolve(filepath.Join(reached, name))
		if err != nil {
			break
		}
		reports := askAbove(ctx, reached)
		if len(reports) > 0 {
			return reports, nil
		}
		if slices.Contains(mounts, reached) && isDead(ctx, reached) {
			return nil, fmt.Errorf("the mount on %s is dead: %s", printable.String(reached), remedy(reached))
		}
	}
	return nil, fmt.Errorf("no dsfs daemon of this user serves %s; `dsfs status` alone lists them all", printable.String(dir))
}

// askAbove asks the mount at path or, since a link may lead deep into one, the
// nearest above it.
func askAbove(ctx context.Context, path string) []Report {
	for {
		reports := ask(ctx, socketPrefix(path))
		if len(reports) > 0 || path == "/" {
			return reports
		}
		path = filepath.Dir(path)
	}
}

// ask asks, all at once, the sockets whose names start with prefix.
func ask(ctx context.Context, prefix string) []Report {
	var (
		reports = []Report{}
		mu      sync.Mutex
		asking  sync.WaitGroup
	)
	for _, path := range folders() {
		folder, err := openFolder(path)
		if err != nil {
			continue // no daemon of this user can have used it either
		}
		defer folder.Close()
		names, _ := folder.Readdirnames(0)
		for _, name := range names {
			if !strings.HasPrefix(name, prefix) || !strings.HasSuffix(name, socketSuffix) {
				continue
			}
			asking.Go(func() {
				report, alive := askSocket(ctx, folder, name)
				if alive {
					mu.Lock()
					defer mu.Unlock()
					reports = append(reports, report)
				}
			})
		}
	}
	asking.Wait()
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.PID, b.PID)) })
	// Two of the folders may be one, under different names.
	return slices.CompactFunc(reports, func(a, b Report) bool { return a.Dir == b.Dir && a.PID == b.PID })
}

// askSocket gives one daemon's report, or a Problem if it is alive but does not
// answer. It removes a socket that a killed daemon left.
func askSocket(ctx context.Context, folder folder, name string) (report Report, alive bool) {
	err := receive(ctx, folder.address(name), &report)
	switch {
	case err == nil:
		return report, true
	case errors.Is(err, syscall.ECONNREFUSED):
		_ = os.Remove(folder.address(name))
		return report, false
	case errors.Is(err, os.ErrNotExist):
		return report, false
	case errors.Is(err, net.ErrClosed):
		err = fmt.Errorf("no answer within %v", answerTime)
	}
	report = emptyReport()
	report.PID = socketPID(name)
	report.Problem = err.Error()
	return report, true
}

func receive(ctx context.Context, address string, report *Report) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: address})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err := checkPeer(conn); err != nil {
		return err
	}
	return json.NewDecoder(conn).Decode(report)
}
