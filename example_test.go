package dsfs_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"dsfs"
)

func Example() {
	// A folder with one shard stands in for gs://bucket/shards/.
	shards, err := os.MkdirTemp("", "shards")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(shards)
	if err := os.WriteFile(filepath.Join(shards, "00.txt.gz"), gz("one\ntwo\nthree\nfour\n"), 0o644); err != nil {
		log.Fatal(err)
	}

	tree, err := dsfs.Open(context.Background(), dsfs.Options{CacheDir: filepath.Join(shards, ".cache")}, shards)
	if err != nil {
		log.Fatal(err)
	}
	defer tree.Close()

	names, err := fs.Glob(tree, "@part=1of2/*.txt")
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range names {
		lines, err := fs.ReadFile(tree, name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s:\n%s", name, lines)
	}
	// Output:
	// @part=1of2/00.txt:
	// three
	// four
}
