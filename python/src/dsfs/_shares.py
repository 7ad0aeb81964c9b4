"""Deals the unread records of an epoch to workers, and works out what is left.

dsfs defines the order of an epoch, and a *place* is a number in that order. What is
unread is usually all the places from some number on. But a loader takes batches from
its workers in turn, so it may stop with one worker ahead of another. Then a few
earlier places are unread too.

With 2 ranks of 2 workers, worker 0 of the ranks has the places 0 1, 4 5, 8 9 and so
on, and worker 1 has 2 3, 6 7, 10 11. If each rank stops after a batch of two records
from its worker 0, then 2, 3 and everything from 6 on are unread.
"""

import dataclasses
import itertools
from collections.abc import Sequence


@dataclasses.dataclass(frozen=True)
class Share:
    """What the workers with one number have to read, on all ranks together.

    The unread places are `early`, and then all from `start` on. They are dealt
    to the workers in turn, `hand` at a time. The ranks take a share's places in turn.
    """

    epoch: int
    early: Sequence[int] = ()
    start: int = 0
    worker: int = 0
    workers: int = 1
    hand: int = 1
    read: int = 0  # how many of this share's places have been read

    def index(self, n: int) -> int:
        """Where this share's n-th place is among the unread places."""
        turn, within = divmod(n, self.hand)
        return (turn * self.workers + self.worker) * self.hand + within

    def place(self, n: int) -> int:
        index = self.index(n)
        return self.early[index] if index < len(self.early) else self.start + index - len(self.early)

    def deal(self, worker: int, workers: int, ranks: int) -> "Share":
        """Give one worker's share of what `merge` has found to be unread."""
        return Share(self.epoch, self.early, self.start, worker, workers, hand=ranks)

    def places(self, rank: int, ranks: int) -> tuple[list[int], list[int], int]:
        """Give a rank's unread places: early ones, and then a pattern that repeats after a period."""
        n = self.read + rank
        early = []
        while self.index(n) < len(self.early):
            early.append(self.place(n))
            n += ranks
        pattern = [self.place(n + step * ranks) for step in range(self.hand)]
        return early, pattern, ranks * self.workers * self.hand


def merge(shares: Sequence[Share]) -> Share:
    """Give all that is unread, as a single share."""
    first = shares[0]
    if sorted(share.worker for share in shares) != list(range(first.workers)):
        raise ValueError(f"this needs the states of all {first.workers} workers of one loader")
    end = max([len(first.early), *(share.index(share.read - 1) + 1 for share in shares if share.read > 0)])
    early = []
    for share in shares:
        for n in itertools.count(share.read):
            if share.index(n) >= end:
                break
            early.append(share.place(n))
    return Share(first.epoch, sorted(early), first.start + end - len(first.early))
