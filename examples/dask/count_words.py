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
import tempfile
from collections import Counter
from pathlib import Path

from distributed import Client, LocalCluster, Worker, WorkerPlugin, get_worker


def flags(worker: Worker, index_store: str | None) -> list[str]:
    cache = ["--cache-dir", str(Path(worker.local_directory, "dsfs-cache"))]
    return [*cache, "--index-store", index_store] if index_store else cache


class Mount(WorkerPlugin):
    """Keeps the dataset mounted on every worker, those that join later too.

    Dask kills a worker that uses too much memory, with no teardown, and later deletes
    all that is in its local directory. So the mount point lies elsewhere, and the mount
    lasts only as long as a pipe from the worker stays open.
    """

    name = "dsfs-mount"

    def __init__(self, source: str, index_store: str | None) -> None:
        self.source = source
        self.index_store = index_store

    def setup(self, worker: Worker) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="dsfs-"))
        until_pipe_closes = ["sh", "-c", "echo mounted; read _"]
        command = ["dsfs", "mount", *flags(worker, self.index_store), self.source, str(self.root), "--"]
        self.dsfs = subprocess.Popen([*command, *until_pipe_closes], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self.dsfs.stdout.readline():
            self.teardown(worker)
            raise RuntimeError("dsfs could not mount; its message is in the worker's output")

    def teardown(self, worker: Worker) -> None:
        self.dsfs.communicate()
        self.root.rmdir()


def index_part(part: str, source: str, index_store: str) -> None:
    command = ["dsfs", "index", *flags(get_worker(), index_store), "--part", part, source]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)


def count_file(path: str) -> Counter[str]:
    totals: Counter[str] = Counter()
    with open(get_worker().plugins[Mount.name].root / path, "rb") as lines:
        for line in lines:
            totals["lines"] += 1
            totals["words"] += len(line.split())
    return totals


def count(client: Client, source: str, index_store: str | None, suffix: str) -> Counter[str]:
    workers = max(len(client.nthreads()), 1)
    parts = [f"{k}of{workers}" for k in range(workers)]
    if index_store:
        client.gather(client.map(index_part, parts, source=source, index_store=index_store))
        paths = [f"@join/@part={part}/all.{suffix}" for part in parts]
    else:
        paths = [f"@join,files={part}/all.{suffix}" for part in parts]
    client.register_plugin(Mount(source, index_store))
    try:
        return sum(client.gather(client.map(count_file, paths)), Counter())
    finally:
        client.unregister_worker_plugin(Mount.name)


def local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )


def main() -> None:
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
