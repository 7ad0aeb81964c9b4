package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"dsfs"
	"dsfs/fs"
	"dsfs/internal/engine"
	"dsfs/internal/store/router"
)

// settings are the flags that every command accepts, so that one list of them
// can be handed to any command.
type settings struct {
	stores router.Config // the flags that the stores take as they are

	cacheDir    string
	cacheSize   byteSize
	memory      byteSize
	indexStore  string
	fetchLimit  byteSize
	connections count

	allowCommands bool

	sizes      fs.Sizes
	scanAhead  bool
	allowOther bool
	metrics    string
	logFile    string
}

func defaultSettings() settings {
	return settings{
		cacheSize:  byteSize{bytes: dsfs.DefaultCacheSize},
		memory:     byteSize{bytes: engine.DefaultMemory()},
		fetchLimit: byteSize{optional: true},
		stores:     router.Config{Outage: dsfs.DefaultOutage},
		scanAhead:  true,
	}
}

func (s *settings) declare(root *cobra.Command) {
	*s = defaultSettings()
	f := root.PersistentFlags()
	f.StringVar(&s.cacheDir, "cache-dir", "", "keep indexes and cached data in `DIR` (default ~/.cache/dsfs)")
	f.Var(&s.cacheSize, "cache-size", "keep at most `SIZE` of cached data and evictable indexes; 0 keeps no data")
	f.Var(&s.memory, "memory", "use at most `SIZE` for buffers, windows and tables (default 512MiB to 4GiB, by the machine's size)")
	f.Lookup("memory").DefValue = ""
	f.StringVar(&s.indexStore, "index-store", "", "look for indexes in `DIR|URL` too; dsfs index writes them there")
	f.Var(&s.fetchLimit, "fetch-limit", "fail whatever needs the network once `SIZE` is fetched")

	f.StringArrayVar(&s.stores.Mirrors, "mirror", nil, "read URLs that start with FROM from TO instead (`FROM=TO`; repeatable)")
	f.StringArrayVar(&s.stores.Headers, "header", nil, "send a header, 'Name: value', to URLs that start with PREFIX (`PREFIX=HEADER`; repeatable)")
	f.DurationVar(&s.stores.Outage, "outage", s.stores.Outage, "keep retrying a failing store for `DURATION`")
	f.Var(&s.connections, "connections", "open at most `N` connections to each host")
	f.BoolVar(&s.stores.Anonymous, "anonymous", false, "send no credentials to gs:// and s3://, and look for none")
	f.StringVar(&s.stores.BillingProject, "billing-project", "", "bill requester-pays GCS buckets to `PROJECT`")
	f.BoolVar(&s.stores.RequesterPays, "requester-pays", false, "agree to pay for requester-pays S3 buckets")
	f.StringVar(&s.stores.S3Endpoint, "s3-endpoint", "", "reach S3 at `URL` (MinIO, R2 and the like)")
	f.BoolVar(&s.stores.S3PathStyle, "s3-path-style", false, "put the S3 bucket in the path, not in the host name")
	f.BoolVar(&s.allowCommands, "allow-commands", false, "let manifests run their generator commands")

	f.Var(&s.sizes, "sizes", "mount, serve: `POLICY` for the size of a cold file: auto, exact or stream")
	f.BoolVar(&s.scanAhead, "scan-ahead", s.scanAhead, "fetch and scan the next shards while a folder is read in order")
	f.BoolVar(&s.allowOther, "allow-other", false, "mount: let other users of the machine in")
	f.StringVar(&s.metrics, "metrics", "", "mount, serve: offer Prometheus metrics and pprof on `ADDRESS`")
	f.StringVar(&s.logFile, "log-file", "", "write the log to `FILE`")

	_ = root.MarkPersistentFlagDirname("cache-dir")
	_ = root.RegisterFlagCompletionFunc("sizes", cobra.FixedCompletions([]string{"auto", "exact", "stream"}, cobra.ShellCompDirectiveNoFileComp))
}

// cacheFolder returns --cache-dir, or its default, as an absolute path.
func (s *settings) cacheFolder() (string, error) {
	if s.cacheDir != "" {
		return absolute(s.cacheDir)
	}
	return dsfs.DefaultCacheDir()
}

// absolute also expands a leading ~, which shells leave alone in --flag=~/x.
func absolute(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	return filepath.Abs(path)
}
