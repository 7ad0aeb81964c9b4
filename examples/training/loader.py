#!/usr/bin/env python3
"""Read one rank's share of a mounted corpus of JSON Lines with a PyTorch DataLoader.

    loader.py /mnt/data --cold                 whole shards; needs no index
    loader.py /mnt/data --epoch 3              equal, shuffled shares of an indexed corpus
    loader.py /mnt/data --epoch 3 --steps 100  stops there, and prints how to resume
    loader.py /mnt/data --epoch 3 --resume 12800

RANK and WORLD_SIZE come from the environment, as torchrun sets them. Every worker
of every rank is one reader, and the number of readers must divide both --lanes and
--resume. In place of training, it prints one field of each record.
"""

import argparse
import itertools
import json
import os
import sys
from collections.abc import Iterator

from torch.utils.data import DataLoader, IterableDataset, get_worker_info

RANK = int(os.environ.get("RANK", 0))
WORLD_SIZE = int(os.environ.get("WORLD_SIZE", 1))


class Share(IterableDataset[dict[str, object]]):
    """The records of a path, in which {share} stands for this worker's KofN among those of all ranks."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __iter__(self) -> Iterator[dict[str, object]]:
        worker = get_worker_info()
        number = worker.id if worker else 0
        workers = worker.num_workers if worker else 1
        share = f"{RANK * workers + number}of{WORLD_SIZE * workers}"
        with open(self.path.replace("{share}", share), "rb") as lines:
            yield from map(json.loads, lines)


def cold_path(root: str, epoch: int) -> str:
    return os.path.join(root, f"@join,seed={epoch},files={{share}}/train.jsonl")


def indexed_path(root: str, epoch: int, lanes: int, done: int) -> str:
    return os.path.join(root, f"@join,seed={epoch}/@shuffle={epoch}/@rank={{share}},lanes={lanes},from={done}/train.jsonl")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", help="a folder of shards in a mount")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--cold", action="store_true")
    start.add_argument("--resume", type=int, default=0, metavar="ROWS", help="the rows of this epoch that all ranks have read")
    parser.add_argument("--epoch", type=int, default=0)
    parser.add_argument("--lanes", type=int, default=64, help="a multiple of every number of readers that the job may run on")
    parser.add_argument("--steps", type=int, help="stop after so many batches")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--field", default="text")
    args = parser.parse_args()
    workers = max(args.workers, 1)
    # A DataLoader takes batches from its workers in turn, so only then have all given equally many rows.
    if args.steps and args.steps % workers:
        parser.error("--steps must be a multiple of --workers")
    readers = WORLD_SIZE * workers
    divides = args.lanes % readers == 0 and args.resume % readers == 0
    if not args.cold and not divides:
        parser.error(f"--lanes and --resume must be multiples of {readers}, the number of ranks times --workers")

    path = cold_path(args.root, args.epoch) if args.cold else indexed_path(args.root, args.epoch, args.lanes, args.resume)
    loader = DataLoader(Share(path), batch_size=args.batch_size, num_workers=args.workers, collate_fn=list)
    for batch in itertools.islice(loader, args.steps):
        for record in batch:
            print(json.dumps(record[args.field]))
    if args.steps and not args.cold:
        print("--resume", args.resume + args.steps * args.batch_size * WORLD_SIZE, file=sys.stderr)


if __name__ == "__main__":
    main()
