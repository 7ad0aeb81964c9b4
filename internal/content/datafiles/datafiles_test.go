package datafiles

import (
	"context"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
)

// paths is a folder of files that cannot be opened.
type paths []string

func (p paths) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	for entry, err := range p.List(ctx) {
		if entry.Name == name {
			return entry, err
		}
	}
	return tree.Entry{}, fs.ErrNotExist
}

func (p paths) List(context.Context) iter.Seq2[tree.Entry, error] {
	folders := map[string]paths{}
	var names []string
	for _, path := range p {
		name, rest, isFolder := strings.Cut(path, "/")
		names = append(names, name)
		if isFolder {
			folders[name] = append(folders[name], rest)
		}
	}
	slices.Sort(names)
	return func(yield func(tree.Entry, error) bool) {
		for _, name := range slices.Compact(names) {
			entry := tree.Entry{Name: name}
			if folder, ok := folders[name]; ok {
				entry.Dir = folder
				entry.Name, entry.Archive = strings.CutSuffix(name, ".tar")
			}
			if !yield(entry, nil) {
				return
			}
		}
	}
}

func dataOf(t *testing.T, walk Walk, layout string) string {
	var data []string
	for found := range walk.Beneath(t.Context(), paths(strings.Fields(layout))) {
		if found.Err != nil {
			return found.Failure().Error()
		}
		if !found.LeftOut {
			data = append(data, found.Path)
		}
	}
	return strings.Join(data, " ")
}

func TestLayoutsOfWriters(t *testing.T) {
	for writer, c := range map[string]struct{ data, others string }{
		"pyarrow": {"label=0/5f1c-0.parquet label=1/5f1c-0.parquet", "_common_metadata _metadata"},
		"datasets.save_to_disk": {
			"test/data-00000-of-00001.arrow train/data-00000-of-00001.arrow",
			"dataset_dict.json test/dataset_info.json test/state.json train/dataset_info.json train/state.json train/cache-0f3a5c7e9b2d4f60.arrow",
		},
		"datasets.map": {"data-00000-of-00001.arrow", "cache-4929007bf5afd82a_00001_of_00002.arrow state.json"},
		"the Hub":      {"data/train-00000-of-00001.parquet", ".gitattributes README.md dataset_infos.json"},
		"Spark":        {"part-00000-c000.json", "_SUCCESS .part-00000-c000.json.crc _temporary/0/part-00001.json _stats.json _DONE _checkpoints/0"},
		"Spark, by _":  {"_year=2020/part-0.csv", "_schema.yaml"},
		"Mosaic":       {"shard.00000.jsonl", "index.json"},
		"img2dataset":  {"00000.parquet", "00000_stats.json"},
		"JSON shards":  {"shard_0000.json shard_0001.json", "manifest.json"},
		"yearly JSON":  {"2023_stats.json 2024_stats.json", ""},
		"a mailbox":    {"_sent_mail/1. inbox/1.", ""},
		"a camera":     {"_DSC0001.jpg", ""},
		"documents":    {"metadata.json reviews.json", ""},
		"not Iceberg":  {"data/a.parquet metadata/a.metadata.json", ""},
	} {
		if got := dataOf(t, Walk{}, c.data+" "+c.others); got != c.data {
			t.Errorf("%s: the data is %q", writer, got)
		}
	}
}

func TestMetadataBesideWebDatasetShards(t *testing.T) {
	if got := dataOf(t, Walk{}, "00000.tar/a.json 00000_stats.json sizes.json"); got != "00000/a.json" {
		t.Errorf("the data is %q", got)
	}
}

func TestLogsByPath(t *testing.T) {
	for folders, want := range map[string][]LogPlace{
		"":               nil,
		"t plain":        nil,
		"t day=1 plain":  nil,
		"day=1":          {{1, deltaLog}, {1, hudiLog}},
		"t day=1 hour=2": {{2, deltaLog}, {2, hudiLog}},
		"data":           {{1, IcebergLog}},
		"t data day=1":   {{1, deltaLog}, {1, hudiLog}, {2, IcebergLog}},
	} {
		if got := LogsByPath(strings.Fields(folders)); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", folders, got, want)
		}
	}
}

func TestTablesAreRefusedByName(t *testing.T) {
	for layout, want := range map[string]string{
		"t/_delta_log/00000000000000000000.json t/part-00000-a-c000.snappy.parquet": "a Delta table",
		"t/.hoodie/hoodie.properties t/a.parquet":                                   "a Hudi table",
		"t/metadata/00001-9c12d441-03fe.metadata.json t/data/a.parquet":             "an Iceberg table",
		"t/metadata/snap-1.avro t/metadata/v2.gz.metadata.json t/data/a.parquet":    "an Iceberg table",
	} {
		if got := dataOf(t, Walk{}, layout); !strings.HasPrefix(got, "t: ") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q", layout, got)
		}
		if got := dataOf(t, Walk{Tables: true}, layout); !strings.Contains(got, ".parquet") {
			t.Errorf("%s, file by file: got %q", layout, got)
		}
	}
}

func TestSuffix(t *testing.T) {
	for name, want := range map[string]string{
		"a.JSONL": ".jsonl", "news.en-00001-of-00100": ".en", "train.svm.0": ".svm", "d.csv_0_1_0": ".csv", "a.txt.3_of_9": ".txt",
		"c4.tfrecord-00000-of-01024.json": ".json", "a.mp3": ".mp3", "part-00000": "", "000000_0": "", "v1.0/part.7": "", "12": "", "1.": ".",
	} {
		if got := Suffix(name); got != want {
			t.Errorf("Suffix(%q) = %q", name, got)
		}
	}
}

func TestSplitOf(t *testing.T) {
	for want, list := range map[Split]string{
		NoSplit:    "a.jsonl contest/latest.txt devices.csv pretrain.txt env=dev/a.csv",
		Train:      "train.csv data/Training/0.txt c4-train.00000.json x1train2.txt train_test_split/train.csv",
		Validation: "val.jsonl dev/a.txt c4-en-validation.tfrecord-0.json valid/test.txt",
		Test:       "data/test-00000-of-00001.parquet train/eval_0.txt binary.test split=test/a.parquet train_test_split/a.csv",
	} {
		for path := range strings.FieldsSeq(list) {
			if got := SplitOf(path); got != want {
				t.Errorf("SplitOf(%q) = %d, want %d", path, got, want)
			}
		}
	}
}

func TestALogIsKnownByItsNames(t *testing.T) {
	for folder, name := range map[string]string{deltaLog: "00000000000000000010.checkpoint.parquet", hudiLog: "hoodie.properties"} {
		homePage := []string{"about.html", "2024.html"}
		if err := RefuseLog(folder, slices.Values(homePage)); err != nil {
			t.Errorf("a home page at %s: %v", folder, err)
		}
		if RefuseLog(folder, slices.Values(append(homePage, name))) == nil {
			t.Errorf("%s/%s is not refused", folder, name)
		}
	}
}
