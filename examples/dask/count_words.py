#!/usr/bin/env python3
"""Count the lines and words of a dataset on a Dask cluster.

Each task reads its own share of the joined corpus through its worker's mount.
Without an index store that is whole shards, so there must be one for each worker.
With one, the workers first index the dataset between them, and the shares are
equally many lines. Every worker needs dsfs on its PATH, and FUSE.

    count_words.py 'https://host/{00..29}.jsonl.zst'
    count_words.py 'https://host/{00..29}.jsonl.zst' --index-store /shared/indexes
"""

import argparse
import subprocess
from collections import Counter
from pathlib import Path

from distributed import Client, LocalCluster, WorkerPlugin, get_worker


def home(worker):
    """The folder that holds this worker's cache and mount point."""
    return Path(worker.local_directory, "dsfs")


def dsfs(worker, command, index_store, *args):
    flags = ["--cache-dir", home(worker) / "cache"]
    if index_store:
        flags += ["--index-store", index_store]
    done = subprocess.run(["dsfs", command, *flags, *args], stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)


class Mount(WorkerPlugin):
    """Keeps the dataset mounted on every worker, those that join later too."""

    name = "dsfs-mount"

    def __init__(self, source, index_store):
        self.source, self.index_store = source, index_store

    def setup(self, worker):
        (home(worker) / "data").mkdir(parents=True, exist_ok=True)
        dsfs(worker, "mount", self.index_store, self.source, home(worker) / "data")

    def teardown(self, worker):
        subprocess.run(["dsfs", "unmount", home(worker) / "data"], check=True)


def index_part(part, source, index_store):
    dsfs(get_worker(), "index", index_store, "--part", part, source)


def count_file(path):
    totals = Counter()
    with open(home(get_worker()) / "data" / path, "rb") as lines:
        for line in lines:
            totals["lines"] += 1
            totals["words"] += len(line.split())
    return totals


def count(client, source, index_store, suffix):
    workers = max(len(client.nthreads()), 1)
    parts = [f"{k}of{workers}" for k in range(workers)]
    if index_store:
        client.gather(client.map(index_part, parts, source=source, index_store=index_store))
        paths = [f"@join/@part={part}/all.{suffix}" for part in parts]
    else:
        paths = [f"@stream/@join,files={part}/all.{suffix}" for part in parts]
    client.register_plugin(Mount(source, index_store))
    try:
        return sum(client.gather(client.map(count_file, paths)), Counter())
    finally:
        client.unregister_worker_plugin(Mount.name)


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a dsfs SOURCE that every worker can reach")
    parser.add_argument("--index-store", help="an absolute shared folder, gs:// or s3://")
    parser.add_argument("--suffix", default="jsonl", help="that of the files to read, once decoded")
    parser.add_argument("--scheduler", help="a running cluster's address; without it, one starts on this machine")
    parser.add_argument("--workers", type=int, default=4, help="the size of that local cluster")
    args = parser.parse_args()
    with Client(args.scheduler or local_cluster(args.workers)) as client:
        totals = count(client, args.source, args.index_store, args.suffix)
    print(totals["lines"], "lines,", totals["words"], "words")


if __name__ == "__main__":
    main()
