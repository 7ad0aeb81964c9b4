#!/usr/bin/env python3
"""Count the lines and words of a dataset on a Dask cluster.

The workers first index the dataset between them, into a shared index store.
Then each task reads its own part of every file through its worker's mount.
Every worker needs dsfs on its PATH, and FUSE.

    count_words.py 'https://host/{00..29}.jsonl.zst' --index-store /shared/indexes
"""

import argparse
import os
import subprocess
from collections import Counter
from pathlib import Path

from distributed import Client, LocalCluster, WorkerPlugin, get_worker


def home(worker):
    """The folder that holds this worker's cache and mount point."""
    return Path(worker.local_directory, "dsfs")


def dsfs(worker, command, index_store, *args):
    flags = ["--cache-dir", home(worker) / "cache", "--index-store", index_store]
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


def fail(error):
    raise error


def count_part(part):
    totals = Counter()
    for folder, _, names in os.walk(home(get_worker()) / "data" / f"@part={part}", onerror=fail):
        for name in names:
            with open(Path(folder, name), "rb") as lines:
                for line in lines:
                    totals["lines"] += 1
                    totals["words"] += len(line.split())
    return totals


def count(client, source, index_store):
    workers = max(len(client.nthreads()), 1)
    parts = [f"{k}of{workers}" for k in range(workers)]
    client.gather(client.map(index_part, parts, source=source, index_store=index_store))
    client.register_plugin(Mount(source, index_store))
    try:
        return sum(client.gather(client.map(count_part, parts)), Counter())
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
    parser.add_argument("--index-store", required=True, help="an absolute shared folder, gs:// or s3://")
    parser.add_argument("--scheduler", help="a running cluster's address; without it, one starts on this machine")
    parser.add_argument("--workers", type=int, default=4, help="the size of that local cluster")
    args = parser.parse_args()
    with Client(args.scheduler or local_cluster(args.workers)) as client:
        totals = count(client, args.source, args.index_store)
    print(totals["lines"], "lines,", totals["words"], "words")


if __name__ == "__main__":
    main()
