package dataset

import (
	"cmp"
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

const (
	// tableLogsSize is the memory of site.tableLogs, which holds about a thousand answers.
	tableLogsSize = 384 << 10
	// sampledNames is how many of a folder's names may show that it is inside a table.
	sampledNames = 100
)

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
	logs, err := d.logsAbove(ctx, f)
	if err != nil {
		return err
	}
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

// logsAbove gives the URLs of the logs that are worth a look.
func (d storedDir) logsAbove(ctx context.Context, f *folder) ([]string, error) {
	key := f.plainKey(f.address)
	folders := foldersOf(key)
	places, err := d.logsByFiles(ctx, folders)
	if err != nil {
		return nil, err
	}
	// On the Hub and on HTTP, most datasets have a folder "data", and few are tables.
	oftenHoldsTables := storeKind(key) != "http" && storeKind(key) != "hf"
	// After a glob, the folders above were listed.
	if oftenHoldsTables && !f.globbed {
		places = append(places, datafiles.LogsByPath(folders)...)
	}
	address, query := store.CutQuery(f.address)
	var logs []string
	for _, place := range places {
		log := logURL(address, place) + query
		// A mirror may stand for this folder alone.
		sameStore := f.plainKey(log) == logURL(key, place)
		if sameStore && f.mountPoint.refuse(f.key(log)) == nil {
			logs = append(logs, log)
		}
	}
	return logs, nil
}

// plainKey gives the part of a URL's key that is a scheme and a path.
func (s *scope) plainKey(url string) string {
	key, _ := store.CutQuery(store.WithoutEndpoint(s.key(url)))
	return key
}

// logsByFiles goes by the first of the folder's files that is named as a table's are.
func (d storedDir) logsByFiles(ctx context.Context, folders []string) ([]datafiles.LogPlace, error) {
	seen := 0
	for entry, err := range d.List(ctx) {
		if err != nil {
			return nil, err
		}
		// Hidden files, such as checksums and Hudi's logs, are named in other ways.
		if entry.Dir != nil || strings.HasPrefix(entry.Name, ".") {
			continue
		}
		seen++
		places := datafiles.LogsByFile(folders, entry.Name)
		if len(places) > 0 || seen == sampledNames {
			return places, nil
		}
	}
	return nil, nil
}

// foldersOf gives the names in a folder's key that follow its host, bucket or repository.
func foldersOf(key string) []string {
	names := strings.FieldsFunc(key, isSlash)
	if store.IsWeb(key) {
		for i, name := range names {
			names[i] = unescapeName(name)
		}
	}
	top := 2 // the scheme, and the host or bucket
	switch storeKind(key) {
	case "file":
		top = 0
	case "hf":
		top = 4 // as in hf://datasets/ORG/NAME/
	}
	return names[min(top, len(names)):]
}

func logURL(folder string, place datafiles.LogPlace) string {
	for range place.Up {
		folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
	}
	return folder + place.Name + "/"
}

// refuseLog gives an error if there is a table's log at url. Users need no right
// to list what is outside their source, so only an outage is a failure.
func (s *scope) refuseLog(ctx context.Context, url string) error {
	key := url + "\x00" + s.inventory.state(url)
	refusal, err := s.tableLogs.Get(ctx, tree.Wait, key, func(ctx context.Context) (logRefusal, error) { return s.listLog(ctx, url) })
	return cmp.Or(err, refusal.reason)
}

// logRefusal is what a look for a log found. It has no reason if there is no log.
type logRefusal struct{ reason error }

func (s *scope) listLog(ctx context.Context, url string) (logRefusal, error) {
	var failure error
	reason := datafiles.RefuseLog(store.Base(url), func(yield func(string) bool) {
		for entry, err := range s.inventory.list(ctx, url) {
			failure = err
			if err != nil || !yield(entry.Name) {
				return
			}
		}
	})
	if errors.Is(failure, fault.ErrUnavailable) {
		return logRefusal{}, failure
	}
	return logRefusal{reason}, nil
}
