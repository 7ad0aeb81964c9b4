#!/usr/bin/env python3
"""Read one rank's share of a mounted corpus of JSON Lines with a PyTorch DataLoader.

    loader.py /mnt/data --cold                 whole shards; needs no index
    loader.py /mnt/data --epoch 3              equal, shuffled shares of an indexed corpus
    loader.py /mnt/data --epoch 3 --steps 100  stops there, and prints how to resume
    loader.py /mnt/data --epoch 3 --resume @skip=1600,parts=8

RANK and WORLD_SIZE come from the environment, as torchrun sets them. In place of
training, it prints one field of each record.
"""

import argparse
import itertools
import json
import os
import sys

from torch.utils.data import DataLoader, IterableDataset, get_worker_info

RANK, WORLD_SIZE = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


class Share(IterableDataset):
    """The records of a path, in which {share} stands for this worker's KofN among those of all ranks."""

    def __init__(self, path):
        self.path = path

    def __iter__(self):
        worker = get_worker_info()
        number, workers = (worker.id, worker.num_workers) if worker else (0, 1)
        share = f"{RANK * workers + number}of{WORLD_SIZE * workers}"
        with open(self.path.replace("{share}", share), "rb") as lines:
            yield from map(json.loads, lines)


def cold_path(root, epoch):
    return os.path.join(root, f"@join,seed={epoch},files={{share}}/train.jsonl")


def indexed_path(root, epoch, resume=""):
    return os.path.join(root, f"@join,seed={epoch}/@shuffle={epoch}", resume, "@part={share},even/train.jsonl")


def resume_after(resume, steps, batch_size, workers):
    """The views that leave out what was read in so many steps, to store in a checkpoint.

    A DataLoader takes batches from its workers in turn, so all have given
    equally many lines only when steps is a multiple of workers.
    """
    return os.path.join(resume, f"@skip={steps // workers * batch_size},parts={WORLD_SIZE * workers}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", help="a folder of shards in a mount")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--cold", action="store_true")
    start.add_argument("--resume", default="", help="what an earlier run of this epoch printed")
    parser.add_argument("--epoch", type=int, default=0)
    parser.add_argument("--steps", type=int, help="stop after so many batches")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--field", default="text")
    args = parser.parse_args()
    workers = max(args.workers, 1)
    if args.steps and args.steps % workers:
        parser.error("--steps must be a multiple of --workers")

    path = cold_path(args.root, args.epoch) if args.cold else indexed_path(args.root, args.epoch, args.resume)
    loader = DataLoader(Share(path), batch_size=args.batch_size, num_workers=args.workers, collate_fn=list)
    for batch in itertools.islice(loader, args.steps):
        for record in batch:
            print(json.dumps(record[args.field]))
    if args.steps and not args.cold:
        print("--resume", resume_after(args.resume, args.steps, args.batch_size, workers), file=sys.stderr)


if __name__ == "__main__":
    main()
