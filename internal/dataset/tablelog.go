package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/store"
)

// recentLogs bounds site.tableLogs.
const recentLogs = 1024

// Lookup implements tree.Dir, and answers datafiles.TableQuery.
func (d storedDir) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	if name != datafiles.TableQuery {
		return d.tableDir.Lookup(ctx, name)
	}
	if err := d.refuseHiddenTable(ctx); err != nil {
		return tree.Entry{}, err
	}
	return tree.Entry{}, fs.ErrNotExist
}

// refuseHiddenTable gives an error if the folder belongs to a table whose log the
// source does not show. Files that are named one by one are the user's own choice.
func (d storedDir) refuseHiddenTable(ctx context.Context) error {
	f, ok := d.contents.(*folder)
	if !ok {
		return nil
	}
	if _, listing := f.active(); !listing {
		return nil
	}
	logs := f.logsAbove()
	if f.branches != nil {
		// A pattern may select Iceberg's folder, but not the files that show what it is.
		entry, err := d.Lookup(ctx, datafiles.IcebergLog)
		if err == nil && entry.Dir != nil && !entry.Archive {
			logs = append(logs, f.url(child{stored: datafiles.IcebergLog + "/"}))
		}
	}
	for _, log := range logs {
		if err := f.refuseLog(ctx, log); err != nil {
			return fmt.Errorf("%s: %w", printable.String(f.key(log)), err)
		}
	}
	return nil
}

// logsAbove gives the places outside the folder that are worth a look.
func (f *folder) logsAbove() []string {
	kind := storeKind(store.WithoutEndpoint(f.key(f.address)))
	// Tables are not kept on the Hub, where most datasets have a folder "data".
	mayHoldTables := kind != "http" && kind != "hf"
	if f.globbed || !mayHoldTables {
		return nil // after a glob, the folders above were listed
	}
	var logs []string
	for _, log := range datafiles.LogsAbove(f.address) {
		top, _ := path.Split(strings.TrimSuffix(f.key(log), "/"))
		// A mirror may stand for this folder alone.
		sameStore := strings.HasPrefix(f.key(f.address), top)
		if sameStore && f.mountPoint.refuse(f.key(log)) == nil {
			logs = append(logs, log)
		}
	}
	return logs
}

// refuseLog gives an error if there is a table's log at url. Users need no right
// to list what is outside their source, so only an outage is a failure.
func (s *scope) refuseLog(ctx context.Context, url string) error {
	key := url + "\x00" + s.inventory.state(url)
	if refusal, ok := s.tableLogs.Get(key); ok {
		return refusal
	}
	address, _ := store.CutQuery(url)
	var failure error
	refusal := datafiles.RefuseLog(path.Base(address), func(yield func(string) bool) {
		for entry, err := range s.inventory.list(ctx, url) {
			failure = err
			if err != nil || !yield(entry.Name) {
				return
			}
		}
	})
	if ctx.Err() != nil || errors.Is(failure, fault.ErrUnavailable) {
		return errors.Join(failure, ctx.Err())
	}
	s.tableLogs.Add(key, refusal)
	return refusal
}
