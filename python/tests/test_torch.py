import gzip
import itertools
import json
import pickle
import random
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas
import pytest
from conftest import RECORDS, processes
from torch.utils.data import ChainDataset, DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

import dsfs
from dsfs._shares import Share, merge
from dsfs.torch import Stream

PATH = "@join/train.jsonl"
ALL = list(range(RECORDS))

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


def ids(batches: Iterable[dict[str, Any]], limit: int | None = None) -> list[int]:
    return [int(n) for batch in itertools.islice(batches, limit) for n in batch["id"]]


def torchrun(how: str, shards: Path, folder: Path) -> list[dict[str, Any]]:
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    trainer = Path(__file__).with_name("trainer.py")
    subprocess.run([*launcher, *loopback, trainer, how, shards, folder], check=True, timeout=300)
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


def test_the_order_is_that_of_the_views(shards: Path) -> None:
    stream = Stream(shards, PATH, seed=5, lanes=8, rank=1, world_size=2)
    stream.set_epoch(2)
    with dsfs.open(shards, "@join,seed=7/@shuffle=7/@rank=1of2,lanes=8/train.jsonl") as file:
        assert list(stream) == [json.loads(line) for line in file]


def test_parquet(tmp_path: Path) -> None:
    for shard in range(2):
        pandas.DataFrame({"id": ALL[shard::2]}).to_parquet(tmp_path / f"{shard}.parquet", row_group_size=100)
    stream = Stream(f"{tmp_path}/*.parquet", "@jsonl/@join/train.jsonl")
    assert sorted(ids(DataLoader(stream, batch_size=8, num_workers=2))) == ALL


def test_two_ranks_under_torchrun_resume_on_one_rank_of_four_workers(shards: Path, tmp_path: Path) -> None:
    first, second = torchrun("stop", shards, tmp_path)
    assert first["state"] == second["state"]
    stream = Stream(shards, PATH, seed=1)
    stream.load_state_dict(first["state"])
    rest = ids(DataLoader(stream, batch_size=16, num_workers=4))
    assert sorted(first["ids"] + second["ids"] + rest) == ALL


def test_accelerate_gives_each_record_once_or_fails(shards: Path, tmp_path: Path) -> None:
    first, second = torchrun("accelerate", shards, tmp_path)
    assert sorted(first["ids"] + second["ids"]) == ALL
    for message in (first["dispatch=True"], first["dispatch=False"], second["dispatch=False"]):
        assert "accelerator.prepare" in message


def test_a_stateful_loader_resumes_on_any_layout(shards: Path) -> None:
    # Each stage is: ranks, workers, batches, and which object is given the state.
    stages = [(2, 2, 3, ""), (4, 2, 5, "loader"), (1, 3, 4, "stream"), (2, 0, 3, "stream"), (1, 0, None, "loader")]
    seen: list[int] = []
    state: dict[str, Any] = {}
    for ranks, workers, batches, receiver in stages:
        for rank in range(ranks):
            stream = Stream(shards, PATH, rank=rank, world_size=ranks)
            loader = StatefulDataLoader(stream, batch_size=6, num_workers=workers)
            if receiver:
                {"loader": loader, "stream": stream}[receiver].load_state_dict(state)
            seen += ids(loader, batches)
        state = pickle.loads(pickle.dumps(loader.state_dict()))
    assert sorted(seen) == ALL


@pytest.mark.parametrize("workers,persistent", [(0, False), (2, False), (2, True)])
def test_a_resumed_run_is_like_an_unbroken_one(shards: Path, workers: int, persistent: bool) -> None:
    def start() -> tuple[Stream, StatefulDataLoader]:
        stream = Stream(shards, PATH)
        return stream, StatefulDataLoader(stream, batch_size=50, num_workers=workers, persistent_workers=persistent)

    stream, loader = start()
    batches = iter(loader)
    head = ids(batches, 3)
    midway = loader.state_dict()
    tail = ids(batches)
    finished = loader.state_dict()
    stream.set_epoch(1)
    second_epoch = ids(loader)
    assert sorted(second_epoch) == ALL
    assert second_epoch != head + tail

    stream, loader = start()
    loader.load_state_dict(midway)
    assert ids(loader) == tail
    stream.set_epoch(1)
    assert ids(loader) == second_epoch

    stream, loader = start()
    loader.load_state_dict(finished)
    stream.set_epoch(1)
    assert ids(loader) == second_epoch


@pytest.mark.parametrize("workers", [0, 2])
def test_a_state_applies_to_one_pass(shards: Path, workers: int) -> None:
    stream = Stream(shards, PATH)
    stream.set_epoch(3)
    head = [record["id"] for record in itertools.islice(stream, 101)]
    resumed = Stream(shards, PATH)
    resumed.load_state_dict(stream.state_dict())
    resumed.set_epoch(3)
    loader = DataLoader(resumed, batch_size=64, num_workers=workers)
    assert sorted(head + ids(loader)) == ALL
    assert sorted(ids(loader)) == ALL


@pytest.mark.parametrize("path", ["@join/@lines=1-640/train.jsonl", "@join,files=0of2/train.jsonl"])
def test_rows_that_are_held_out_stay_out_in_every_epoch(shards: Path, path: str) -> None:
    with dsfs.open(shards, path) as file:
        chosen = [json.loads(line)["id"] for line in file]
    stream = Stream(shards, path)
    for epoch in range(4):
        stream.set_epoch(epoch)
        assert sorted(record["id"] for record in stream) == chosen


def test_a_table_is_read_as_json_lines(tmp_path: Path) -> None:
    table = tmp_path / "t.csv"
    pandas.DataFrame({"id": ALL, "text": "two\nlines"}).to_csv(table, index=False)
    with pytest.raises(ValueError, match="@jsonl"):
        Stream(table, "t.csv", parse=bytes.decode)
    assert sorted(int(record["id"]) for record in Stream(table, "@jsonl/t.jsonl")) == ALL


@pytest.mark.parametrize("workers", [0, 2])
def test_a_loop_that_starts_at_the_wrong_epoch_fails(shards: Path, workers: int) -> None:
    stream = Stream(shards, PATH)
    stream.set_epoch(1)
    loader = StatefulDataLoader(stream, batch_size=8, num_workers=workers)
    ids(loader, 3)
    state = loader.state_dict()

    stream = Stream(shards, PATH)
    stream.load_state_dict(state)
    with pytest.raises(ValueError, match="start the loop at 1"):
        stream.set_epoch(0)
    for epoch in (0, 2):
        stream = Stream(shards, PATH)
        loader = StatefulDataLoader(stream, batch_size=8, num_workers=workers)
        loader.load_state_dict(state)
        stream.set_epoch(epoch)
        with pytest.raises(ValueError, match="start the loop at 1"):
            ids(loader)


def test_spawned_workers_use_their_ranks_process(shards: Path) -> None:
    loader = DataLoader(Stream(shards, PATH), batch_size=64, num_workers=1, multiprocessing_context="spawn")
    batches = iter(loader)
    head = ids(batches, 1)
    assert len(processes(shards)) == 1
    assert sorted(head + ids(batches)) == ALL


def test_mistakes_are_loud(shards: Path) -> None:
    stream = Stream(shards, PATH)
    state = stream.state_dict()
    loader = DataLoader(stream, batch_size=4, num_workers=1, persistent_workers=True)
    ids(loader, 1)
    with pytest.raises(RuntimeError, match="workers read ahead"):
        stream.state_dict()
    with pytest.raises(ValueError, match="not the Stream itself"):
        stream.state_dict(DataLoader(ChainDataset([stream])), 1)
    with pytest.raises(ValueError, match="its own state"):
        stream.state_dict(StatefulDataLoader(stream), 1)
    stream.load_state_dict(state)
    with pytest.raises(RuntimeError, match="persistent workers"):
        ids(loader)
    with pytest.raises(ValueError, match="seed has changed"):
        Stream(shards, PATH, seed=2).load_state_dict(state)
    with pytest.raises(ValueError, match="multiple of the number of ranks"):
        list(Stream(shards, PATH, rank=0, world_size=3))
    with pytest.raises(ValueError, match="fewer records than lanes"):
        list(Stream(shards, "@lines=1-9/0.jsonl"))

    (shards / "3.jsonl.gz").write_bytes(gzip.compress(b'{"id": 1}\n\n' * 64))
    with pytest.raises(ValueError, match="corpus has changed"):
        Stream(shards, PATH).load_state_dict(state)
    with pytest.raises(ValueError, match="@clean"):
        list(Stream(shards, "3.jsonl"))
    assert len(list(Stream(shards, "@clean/3.jsonl"))) == 64


def test_shares_hold_each_place_once_however_often_they_stop() -> None:
    dice = random.Random(1)
    for _ in range(200):
        unread, seen = Share(epoch=0), []
        for _ in range(4):
            ranks, workers = dice.randint(1, 5), dice.randint(1, 5)
            stopped = []
            for worker in range(workers):
                share, records = unread.deal(worker, workers, ranks), dice.randrange(12)
                for rank in range(ranks):
                    early, pattern, period = share.places(rank, ranks)
                    later = [place + n * period for n in range(records) for place in pattern]
                    seen += (early + later)[:records]
                stopped.append(Share(**{**vars(share), "read": records * ranks}))
            unread = merge(stopped)
        assert sorted([*seen, *unread.early]) == list(range(unread.start))
