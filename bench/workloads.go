package main

import (
	"fmt"
	"path"
	"slices"
	"time"
)

type workload struct {
	name, about string
	input       string
	entrants    func(b *bench, input string) []entrant // dsfs first
}

const countLines = `wc -l < "$1"`

// optIn lists the workloads that run only when named in full. Their inputs are huge, or take minutes to make.
var optIn = []string{
	"wc-zst-19", "seek-zst-19", "wc-zst-huge", "wc-xz",
	"train-zst", "train-parquet", "train-field-zst", "train-field-parquet", "train-mixture", "train-resume",
}

var far = link{latency: 30 * time.Millisecond, rate: 40e6}

// The time includes starting the mount for a tool, members and the folders of shards, and for no others.
var workloads = []workload{
	{"head-zst", "first ten lines of a cold shard", zst, tool{script: `head -n 10 < "$1"`}.entrants},
	{"wc-zst", "wc -l of a cold shard", zst, tool{script: countLines}.entrants},
	{"wc-zst-indexed", "wc -l with an index", zst, tool{script: countLines, indexed: true}.entrants},
	{"wc-zst-far", "wc -l, cold, at 30 ms and 40 MB/s a connection", zst, tool{script: countLines, link: far}.entrants},
	{"wc-gz", "wc -l of a cold shard", gz, tool{script: countLines}.entrants},
	{"wc-gz-indexed", "wc -l with an index", gz, tool{script: countLines, indexed: true}.entrants},
	{"wc-bz2", "wc -l of a cold shard, a quarter of the size", bz2, tool{script: countLines}.entrants},
	{"tail-zst-indexed", "last line, with an index", zst, tool{script: `tail -n 1 < "$1"`, indexed: true}.entrants},
	{"seek-zst", "one 4 KiB read at random, with an index", zst, seeks},
	{"seek-gz", "one 4 KiB read at random, with an index", gz, seeks},
	{"seek-bz2", "one 4 KiB read at random, with an index", bz2, seeks},
	{"seek-zst-warm", "one 4 KiB read at random, after 2,000 others", zst, warmSeeks},
	{"members", "every tenth file of a cold tar.gz of up to 100,000", mailbox, members},

	{"lines-zst", "one line at random through @lines, with an index", zst, lineSeeks},
	{"parts-zst", "eight mounts on empty caches, each reading its @part", zst, parts},
	{"shuffle-zst", "all lines through @shuffle, with an index", zst, shuffle},

	{"wc-zst-single", "wc -l of a cold shard compressed without threads", singleZst, tool{script: countLines}.entrants},
	{"seek-zst-single", "one 4 KiB read at random in the shard compressed without threads", singleZst, seeks},
	{"wc-shards", "wc -l of up to 1,000 cold shards of 1 MB", shardFolder, countSmallShards},
	{"wc-tiny-gz", "wc -l of up to 1,000 cold gzip shards of 80 KB", tinyFolder, countSmallShards},
	{"wc-plain", "wc -l of a cold file that is not compressed", corpus, plainFile},
	{"count-zst", "dsfs count of a cold local shard", zst, localCount},
	{"count-zst-9", "dsfs count of a cold local level 9 shard", level9Zst, localCount},
	{"python-zst", "Python's line iteration over a cold shard", zst,
		tool{script: `python3 -c 'import sys; print(sum(1 for _ in open(sys.argv[1], "rb")))' "$1"`, needs: "python3"}.entrants},
	{"readers-zst", "eight wc -l at once on a cold shard", zst, tool{script: countLines, readers: 8}.entrants},

	{"wc-shards-far", "wc -l of 256 cold shards, at 30 ms and 40 MB/s a connection", pieceFolder, farFolder{script: countFiles}.entrants},
	{"python-shards-far", "Python's line iteration over those", pieceFolder, farFolder{script: iterateFiles, needs: "python3"}.entrants},
	{"stat-shards-far", "du and then wc -l of those", pieceFolder, farFolder{script: "du -sb . > /dev/null && " + countFiles}.entrants},

	{"join-first", "Python's first line of @stream/@join of 256 cold shards", pieceFolder, joinFirstLine},
	{"join-cold", "eight cold ranks, each reading @join,seed=1,files=Kof8", pieceFolder, alone(joinColdRanks)},
	{"join-late", "one late line of @join, with an index", pieceFolder, alone(joinLateLine)},
	{"join-epoch", "eight ranks, each reading @join,seed=2/@shuffle=2/@part=Kof8", pieceFolder, alone(joinEpoch)},
	{"join-resume", "that epoch's second half on five ranks with @skip; the ratio is to that half", pieceFolder, alone(joinResume)},

	{"parquet-jsonl", "a local Parquet file as JSON Lines", table, tableToJSONL},
	{"csv-jsonl", "a local CSV file as JSON Lines", csvTable, tableToJSONL},
	{"zip-concat", "concat_members of a local zip of up to 100,000 files", zippedMailbox, joinMembers},
	{"where-parquet", "@where that passes 1% of a local Parquet file of numbers", numericTable, filterNumbers},
	{"field-zst", "@field=text of a cold shard, a quarter of the size", quarterZst, fieldQuery.entrants},
	{"where-zst", "@where=text,minlen,2000 of that shard", quarterZst, whereQuery.entrants},
	{"serve-zst", "wc -l of a cold shard over HTTP, and through a mount", zst, served},

	{"open-zst", "Python's line iteration over a cold shard, through dsfs.open and through a mount", zst, openedLines},
	{"stream-zst", "records of a cold shard in Python, a quarter of the size", quarterZst, streamRecords},
	{"stream-parquet", "records of a cold Parquet file in Python", table, streamRecords},

	{"full-shuffle-short", "@shuffle=1,full of 20 million short lines in a cold local shard", shortLines, filter{"@shuffle=1,full", "shuf", ""}.entrants},
	{"clean-short", "@clean of that shard", shortLines, filter{"@clean", "grep", "."}.entrants},

	{"train-zst", "eight ranks' shuffled epoch of indexed zstd, eight times the size (opt-in)", zstLinks, alone(trainEpoch)},
	{"train-parquet", "the same of cold Parquet (opt-in)", parquetLinks, alone(trainEpoch)},
	{"train-field-zst", "that epoch of zstd, through @field=text (opt-in)", zstLinks, trainField},
	{"train-field-parquet", "that epoch of Parquet, through @field=text (opt-in)", parquetLinks, trainField},
	{"train-mixture", "one rank of eight of a 60/30/10 mixture; the ratio is to its share (opt-in)", zstLinks, alone(trainMixture)},
	{"train-resume", "an epoch's second half on four ranks with @rank; the ratio is to that half (opt-in)", zstLinks, alone(trainResume)},

	{"wc-zst-19", "wc -l of a cold level 19 shard, a quarter of the size (opt-in)", level19Zst, tool{script: countLines}.entrants},
	{"seek-zst-19", "one 4 KiB read at random in the level 19 shard, each on a new mount (opt-in)", level19Zst, alone(loneSeek)},
	{"wc-xz", "wc -l of a cold xz shard of many blocks, a quarter of the size (opt-in)", xz, tool{script: countLines}.entrants},
	{"wc-zst-huge", "wc -l of a cold shard ten times the size, in ten frames (opt-in)", hugeZst, tool{script: countLines}.entrants},
}

// choose returns the workloads that match any of the patterns, in the table's order.
func choose(patterns []string) ([]workload, error) {
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	matches := func(pattern string, w workload) bool {
		matched, _ := path.Match(pattern, w.name) // a malformed pattern matches nothing
		return matched && (pattern == w.name || !slices.Contains(optIn, w.name))
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(workloads, func(w workload) bool { return matches(pattern, w) }) {
			return nil, fmt.Errorf("no workload matches %q; --list shows them, and flags go before them", pattern)
		}
	}
	return slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, w) })
	}), nil
}
