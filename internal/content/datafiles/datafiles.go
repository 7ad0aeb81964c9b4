// Package datafiles decides which files of a folder are data, and what their
// names say about them. @join, a manifest's concat and the commands that walk a
// folder all ask it, so they agree. docs/folders.md states the rules for users.
//
// Take this folder:
//
//	README.md                      left out: it describes the data
//	_SUCCESS                       left out: Hadoop's mark of a finished job
//	data/test-00000-of-00001.json  the split "test", of the family ".jsonl"
//	data/train.ndjson.0            the split "train", of the family ".jsonl"
//
// A Walk finds the four files and marks the first two as left out. SplitOf and
// Family read the names of the others. If the folder also had a _delta_log, the
// walk would refuse it, since only that log says which files are live.
package datafiles

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
)

// The names below are in lower case.
var (
	// metadataNames are never data.
	metadataNames = []string{
		"readme.md", "config.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json", // Hugging Face datasets
		"index.json",                                                  // Mosaic streaming
		"dataset-metadata.json", "datapackage.json", "croissant.json", // Kaggle, Frictionless and Croissant
	}
	// commonMetadataNames could also be a dataset's own, so they are left out only
	// beside shards.
	commonMetadataNames = []string{
		"state.json", "metadata.json", "meta.json", "manifest.json", "schema.json", "info.json",
		"stats.json", "statistics.json", "summary.json",
		"sizes.json", "shardindex.json", // WebDataset
	}
	// settingsSuffixes are those of metadata that is in no format of data.
	settingsSuffixes = []string{".yaml", ".yml", ".xml", ".crc"}
)

// Folder applies the rules to the entries of one folder. Some rules depend on
// what else the folder holds, which it finds out once. It is not safe for
// concurrent use.
type Folder struct {
	dir       tree.Dir
	surveyed  bool
	hasShards bool
}

// In gives the Folder of dir, at no cost.
func In(dir tree.Dir) *Folder { return &Folder{dir: dir} }

// LeavesOut reports whether an entry of the folder is not data.
func (f *Folder) LeavesOut(ctx context.Context, entry tree.Entry) (bool, error) {
	name := filetype.Lower(nameBeforeViews(entry))
	switch {
	case entry.Named:
		return false, nil
	case naming.Ignored(name), naming.Ignored(entry.Name):
		return true, nil
	case entry.Archive:
		return name == "dummy_data", nil // Hugging Face datasets
	case entry.Dir != nil && isPrivateFolder(name):
		// A folder of mail has "_sent_mail", and that is data.
		return f.holdsShards(ctx)
	case entry.Dir != nil:
		return false, nil
	case slices.Contains(metadataNames, name), isPrivateFile(name):
		return true, nil
	case strings.HasPrefix(name, "_") && path.Ext(name) == "":
		return f.holdsShards(ctx)
	case slices.Contains(commonMetadataNames, name), strings.HasSuffix(name, "_stats.json"):
		return f.holdsShards(ctx)
	}
	return isArrowCache(name), nil
}

// nameBeforeViews is the name that the rules go by.
func nameBeforeViews(entry tree.Entry) string { return cmp.Or(entry.RenamedFrom, entry.Name) }

// isPrivateFolder is Hadoop's rule, with Spark's exception for a partition.
func isPrivateFolder(name string) bool {
	return strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// isPrivateFile is Hadoop's rule. It spares files that no job writes as its
// metadata, such as a camera's _DSC0001.jpg.
func isPrivateFile(name string) bool {
	if !strings.HasPrefix(name, "_") {
		return false
	}
	kind := filetype.ByName(name)
	return kind.Class == filetype.Text || kind.Records != "" || slices.Contains(settingsSuffixes, path.Ext(name))
}

// isArrowCache recognises the results that Hugging Face datasets keeps beside a
// saved dataset, such as cache-1f3a5c7e9b2d4f60.arrow.
func isArrowCache(name string) bool {
	rest, ok := strings.CutPrefix(name, "cache-")
	if !ok || !strings.HasSuffix(rest, ".arrow") {
		return false
	}
	const fingerprintLength = 16
	return len(rest)-len(strings.TrimLeft(rest, "0123456789abcdef")) >= fingerprintLength
}

// holdsShards reports whether the folder looks like the output of a job.
func (f *Folder) holdsShards(ctx context.Context) (bool, error) {
	if f.surveyed {
		return f.hasShards, nil
	}
	for entry, err := range f.dir.List(ctx) {
		if err != nil {
			return false, err
		}
		if isShard(entry) {
			f.hasShards = true
			break
		}
	}
	f.surveyed = true
	return f.hasShards, nil
}

// isShard reports whether an entry is surely part of a dataset. A .json file may as
// well be metadata, so it must be numbered or named after a split.
func isShard(entry tree.Entry) bool {
	name := nameBeforeViews(entry)
	if strings.HasPrefix(name, "_") || naming.Ignored(name) {
		return false
	}
	if strings.HasPrefix(name, "part-") || strings.Contains(name, "-of-") {
		return true
	}
	switch {
	case entry.Archive:
		return isNumbered(name) || isSplitWord(name)
	case entry.Dir != nil:
		return isSplitWord(name) || strings.Contains(name, "=")
	}
	records := filetype.BySuffix(Suffix(name)).Records
	if records == filetype.JSON {
		stem := strings.TrimSuffix(name, path.Ext(name))
		return isNumbered(stem) || isSplitWord(stem)
	}
	return records != ""
}

func isNumbered(name string) bool { return strings.TrimRight(name, digits) != name }

func isSplitWord(name string) bool { return splitWords[filetype.Lower(name)] != NoSplit }
