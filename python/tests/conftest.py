"""The tests run against the installed wheel, and its program."""

import gzip
import json
import os
import random
import time
from collections.abc import Callable
from pathlib import Path

import pytest

RECORDS = 1280


@pytest.fixture(autouse=True)
def isolate(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DSFS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "huggingface"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in ("RANK", "WORLD_SIZE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def shards(tmp_path: Path) -> Path:
    """Four shards, whose records have the ids from 0 up to RECORDS."""
    folder = tmp_path / "shards"
    folder.mkdir()
    each = RECORDS // 4
    for shard in range(4):
        ids = range(shard * each, (shard + 1) * each)
        lines = "".join(json.dumps({"id": n, "text": f"record {n}"}) + "\n" for n in ids)
        (folder / f"{shard}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    return folder


@pytest.fixture(scope="session")
def large() -> bytes:
    """Text that is too large to be decoded without being asked for."""
    return random.Random(1).randbytes(6 << 20).hex("\n", 40).encode()


@pytest.fixture(scope="session")
def large_folder(tmp_path_factory: pytest.TempPathFactory, large: bytes) -> Path:
    """Holds whole.txt, and cut.txt, whose damage shows only at its end."""
    folder = tmp_path_factory.mktemp("large")
    stored = gzip.compress(large, 1)
    (folder / "whole.txt.gz").write_bytes(stored)
    (folder / "cut.txt.gz").write_bytes(stored[:-100])
    return folder


def processes(source: Path) -> dict[int, str]:
    """The command lines of the dsfs processes that show a source."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            words = Path("/proc", pid, "cmdline").read_text(errors="replace").split("\0")
        except OSError:
            continue
        if words[0].endswith("dsfs") and str(source) in words:
            found[int(pid)] = " ".join(words)
    return found


def eventually(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
