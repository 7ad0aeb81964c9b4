#!/usr/bin/env python3
"""Count the samples of a mounted folder with one library. The folder may be cold.

    libraries.py datasets /mnt/data      shards of JSON Lines with a field "text"
    libraries.py duckdb /mnt/data
    libraries.py polars /mnt/data
    libraries.py webdataset /mnt/images  tar shards, whose samples have a .txt

It prints the number of samples, and the characters in their texts.
"""

import argparse
import glob


def totals(texts):
    lengths = [len(text) for text in texts]
    return len(lengths), sum(lengths)


def with_datasets(root):
    import datasets

    # Separate files, since the library gives whole ones to ranks and workers.
    rows = datasets.load_dataset("json", data_files=f"{root}/*.jsonl", split="train", streaming=True)
    return totals(row["text"] for row in rows)


def with_duckdb(root):
    import duckdb

    return duckdb.execute("SELECT count(*), sum(length(text)) FROM read_json(?)", [f"{root}/*.jsonl"]).fetchone()


def with_polars(root):
    import polars

    rows = polars.scan_ndjson(f"{root}/*.jsonl")
    return rows.select(polars.len(), polars.col("text").str.len_chars().cast(polars.Int64).sum()).collect().row(0)


def with_webdataset(root):
    import webdataset

    samples = webdataset.WebDataset(sorted(glob.glob(f"{root}/@raw/*.tar")), shardshuffle=False)
    return totals(sample["txt"].decode() for sample in samples)


LIBRARIES = {"datasets": with_datasets, "duckdb": with_duckdb, "polars": with_polars, "webdataset": with_webdataset}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("root", help="a folder of shards in a mount")
    args = parser.parse_args()
    print(*LIBRARIES[args.library](args.root))


if __name__ == "__main__":
    main()
