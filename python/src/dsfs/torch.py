"""A PyTorch dataset of shuffled records, which finds its rank and can be resumed."""

import dataclasses
import errno
import inspect
import itertools
import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from ._process import Command, Option, Source
from ._reader import open_file
from ._server import is_starting_child, start
from ._shares import Share, merge

_STATE_VERSION = 1
_MAX_WORKERS = 256
_PUT_JSONL = "put @jsonl first in the path, and end it with .jsonl"


class Stream(IterableDataset[Any]):
    """The records of one file of a source, such as "@jsonl/@join/train.jsonl".

    In each epoch, every rank and worker gets its own share, and all ranks get equally many.

    seed: shuffles epoch E with seed + E. With None, nothing is shuffled.
    lanes: a multiple of every number of ranks that will be used. An epoch has a multiple
        of this many records, and leaves out the remainder.
    parse: turns a line into a record. The default reads JSON.
    rank, world_size: in place of those of torch.distributed, or of RANK and WORLD_SIZE.

    Other keywords are flags of dsfs.
    """

    def __init__(
        self,
        source: Source,
        path: str,
        *,
        seed: int | None = 0,
        lanes: int = 64,
        parse: Callable[[bytes], Any] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        **options: Option,
    ) -> None:
        if (rank is None) != (world_size is None):
            raise ValueError("give both rank and world_size, or neither")
        if lanes < 1:
            raise ValueError("lanes must be at least 1")
        if path.lower().endswith((".csv", ".tsv")):
            raise ValueError(f"a table's header and its rows of several lines are no records: {_PUT_JSONL}")
        self._path = path
        self._seed = seed
        self._lanes = lanes
        self._parse = parse or _parse_json
        self._given_rank = None if rank is None or world_size is None else (rank, world_size)
        self._server = start(Command.of(source, options))
        self._corpus = self._corpus_id()

        self._resume: Share | None = None  # what the first pass after load_state_dict reads
        self._chosen_epoch: int | None = None  # by set_epoch
        self._loads = 0
        self._pass: _Pass | None = None  # the latest in this process
        # Workers have copies of this object, so what all must see is in shared memory:
        # the epoch, the number of loads, and the passes since then, by [workers, worker].
        self._shared_epoch = torch.zeros((), dtype=torch.int64)
        self._shared_loads = torch.zeros((), dtype=torch.int64)
        self._passes = torch.zeros((_MAX_WORKERS + 1, _MAX_WORKERS), dtype=torch.uint8)
        self._share_memory()

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. A loaded state still applies if it is of this epoch."""
        current = int(self._shared_epoch) if self._resume is None else self._resume.epoch
        if epoch < current and self._resume is not None and not self._passes.any():
            raise _wrong_epoch(current, epoch)
        self._chosen_epoch = epoch
        if epoch != current:
            self._resume = None
            self._pass = None
            self._passes.zero_()
        self._shared_epoch.fill_(epoch)

    def __iter__(self) -> Iterator[Any]:
        rank, ranks = self._find_rank()
        info = get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 0)
        begun = int(self._passes[workers, worker])
        self._passes[workers, worker] = min(begun + 1, 2)
        share = self._unread(first_pass=begun == 0)
        resumed = share is self._resume
        if info is not None:
            self._resume = None  # a persistent worker is not told when the epoch changes
        if share.workers == 1 and share.read == 0:
            share = share.deal(worker, max(workers, 1), ranks)
        self._pass = _Pass(share, ranks, resumed)
        return self._records(self._pass, rank)

    def state_dict(self, loader: DataLoader[Any] | None = None, batches: int = 0) -> dict[str, Any]:
        """Say how far the epoch has been read. All ranks have the same state if they are in step.

        Workers read ahead. So if a plain DataLoader has any, give it, and the number
        of batches that this rank has taken from it since its loop began.
        """
        if loader is not None:
            share = self._after_batches(loader, batches)
        elif get_worker_info() is None and self._passes[1:].any():
            raise RuntimeError(
                "workers read ahead, so the Stream cannot tell how far training has got: "
                "call state_dict(loader, batches), or use torchdata's StatefulDataLoader"
            )
        elif self._pass is not None:
            share = self._pass.progress()
        else:
            share = self._unread(first_pass=True)
        return {"dsfs_stream": _STATE_VERSION, **self._identity(), **vars(share), "early": list(share.early)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass go on from a state of a Stream, or of a StatefulDataLoader over one."""
        shares = [self._share_of(found) for found in _find_states(state)]
        if not shares:
            raise ValueError("this holds no state of a dsfs Stream")
        self._pass = None
        info = get_worker_info()
        if info is not None and (shares[0].worker, shares[0].workers) == (info.id, info.num_workers):
            self._resume = shares[0]
        else:
            self._resume = merge(shares)
        if info is not None:
            self._passes[info.num_workers, info.id] = 0
            return
        self._shared_epoch.fill_(max(int(self._shared_epoch), self._resume.epoch))
        self._passes.zero_()
        self._loads += 1
        self._shared_loads.fill_(self._loads)

    def _identity(self) -> dict[str, Any]:
        return {"corpus": self._corpus, "path": self._path, "seed": self._seed, "lanes": self._lanes}

    def _corpus_id(self) -> str:
        info = self._server.info(self._path, "id")
        return info["id"] or info["version"]

    def _share_of(self, state: Mapping[str, Any]) -> Share:
        if state["dsfs_stream"] != _STATE_VERSION:
            raise ValueError("this state was saved by a newer dsfs")
        for name, value in self._identity().items():
            if state[name] != value:
                raise ValueError(f"the {name} has changed since this state was saved, from {state[name]} to {value}")
        return Share(**{field.name: state[field.name] for field in dataclasses.fields(Share)})

    def _unread(self, first_pass: bool) -> Share:
        return self._resume if first_pass and self._resume else Share(int(self._shared_epoch))

    def _after_batches(self, loader: DataLoader[Any], batches: int) -> Share:
        if loader.dataset is not self:
            raise ValueError("this loader's dataset is not the Stream itself, so its batches do not count the records")
        if hasattr(loader, "state_dict"):
            raise ValueError("this loader keeps its own state: save loader.state_dict()")
        if batches > 0 and not getattr(loader, "in_order", True):
            raise ValueError("with in_order=False, a number of batches does not say which were taken")
        _, ranks = self._find_rank()
        unread = self._unread(first_pass=int(self._passes[loader.num_workers, 0]) <= 1)
        workers = max(loader.num_workers, 1)
        shares = []
        for worker in range(workers):
            records = len(range(worker, batches, workers)) * (loader.batch_size or 1)
            shares.append(dataclasses.replace(unread.deal(worker, workers, ranks), read=records * ranks))
        return merge(shares)

    def _find_rank(self) -> tuple[int, int]:
        if self._given_rank is not None:
            return self._given_rank
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        ranks = int(os.environ.get("WORLD_SIZE", "1"))
        return int(os.environ["RANK"]) if ranks > 1 else 0, ranks

    def _check(self, rank: int, ranks: int) -> None:
        """Refuse a pass that would be wrong. An error in __iter__ itself would kill a persistent worker."""
        if not 0 <= rank < ranks:
            raise ValueError(f"there is no rank {rank} of {ranks}: ranks count from 0")
        if self._lanes % ranks != 0:
            raise ValueError(f"lanes={self._lanes} must be a multiple of the number of ranks, which is {ranks}")
        if ranks > 1 and _under_accelerate():
            raise RuntimeError(
                "Accelerate would split this rank's share again, and drop most of it: "
                "leave the DataLoader out of accelerator.prepare, or give the Stream rank=0, world_size=1"
            )
        if self._loads != int(self._shared_loads):
            raise RuntimeError("persistent workers cannot see load_state_dict: make a new DataLoader after it")
        if self._corpus_id() != self._corpus:
            raise OSError(errno.ESTALE, f"{self._path}: the corpus has changed since this Stream was made")

    def _records(self, current: "_Pass", rank: int) -> Iterator[Any]:
        self._check(rank, current.ranks)
        share, parse = current.share, self._parse
        # A StatefulDataLoader loads its state only now, which is after set_epoch.
        if current.resumed and self._chosen_epoch is not None and self._chosen_epoch != share.epoch:
            raise _wrong_epoch(share.epoch, self._chosen_epoch)
        early, pattern, period = share.places(rank, current.ranks)
        lines = self._lines(share.epoch, pattern, period)
        if early:
            span = self._lanes * (early[-1] // self._lanes + 1)
            lines = itertools.chain(itertools.islice(self._lines(share.epoch, early, span), len(early)), lines)
        for line in lines:
            current.records += 1
            yield parse(line)
        if current.records == 0 and pattern[0] < self._lanes:
            raise ValueError(f"{self._path} has fewer records than lanes={self._lanes}, so an epoch has none")

    def _lines(self, epoch: int, places: list[int], period: int) -> Iterator[bytes]:
        """Read the lines at some places, and at the same places of each later period.

        This opens the sparsest @rank view that has them all, and passes over any others.
        """
        first = places[0]
        step = math.gcd(self._lanes, period, *(place - first for place in places))
        view = f"@rank={first % step}of{step},lanes={self._lanes},from={first - first % step}"
        wanted = set(places)
        keep = (place in wanted for place in range(first, first + period, step))
        with open_file(self._server, self._shuffled_path(epoch, view)) as file:
            yield from itertools.compress(file, itertools.cycle(keep))

    def _shuffled_path(self, epoch: int, view: str) -> str:
        *folders, name = self._path.split("/")
        if self._seed is not None:
            seed = self._seed + epoch
            # A seed would change what files= or a later view selects, such as the rows that are held out.
            if folders and _WHOLE_JOIN.match(folders[-1]):
                folders[-1] += f",seed={seed}"
            folders.append(f"@shuffle={seed}")
        return "/".join([*folders, view, name])

    def _share_memory(self) -> None:
        for tensor in (self._shared_epoch, self._shared_loads, self._passes):
            tensor.share_memory_()  # type: ignore[no-untyped-call]

    def __getstate__(self) -> dict[str, Any]:
        if not is_starting_child():
            return vars(self)
        # The child will have neither this process group nor this stack.
        rank = self._find_rank()
        self._check(*rank)
        return {**vars(self), "_given_rank": rank}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._share_memory()


@dataclasses.dataclass(slots=True)
class _Pass:
    """One worker's way through its share."""

    share: Share
    ranks: int
    resumed: bool
    records: int = 0

    def progress(self) -> Share:
        return dataclasses.replace(self.share, read=self.share.read + self.records * self.ranks)


def _wrong_epoch(saved: int, chosen: int) -> ValueError:
    return ValueError(f"the loaded state is of epoch {saved}, but set_epoch chose {chosen}: start the loop at {saved}")


_WHOLE_JOIN = re.compile(r"@join\b(?!.*[,+](seed|files)[=_])", re.IGNORECASE)
_decode_json = json.JSONDecoder().raw_decode


def _parse_json(line: bytes) -> Any:
    """Do what json.loads does, without its costly checks for what a usual line does not have."""
    try:
        text = line.decode()
        record, end = _decode_json(text)
        if text[end:] == "\n":
            return record
    except ValueError:
        pass
    try:
        return json.loads(line)
    except ValueError as error:
        advice = f"{_PUT_JSONL}, or give parse=" if line.strip() else "put @clean in the path"
        raise ValueError(f"the line {line[:80]!r} is not JSON: {advice}") from error


def _find_states(state: object) -> Iterator[Mapping[str, Any]]:
    if not isinstance(state, Mapping):
        return
    if state.get("_steps_since_snapshot"):
        raise ValueError("this StatefulDataLoader's state lags behind it: save with snapshot_every_n_steps=1")
    if "dsfs_stream" in state:
        yield state
    else:
        for value in state.values():
            yield from _find_states(value)


def _under_accelerate() -> bool:
    """Tell whether a loader from accelerator.prepare is asking. A forked worker has its parent's stack."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__") == "accelerate.data_loader":
            return True
        frame = frame.f_back
    return False
