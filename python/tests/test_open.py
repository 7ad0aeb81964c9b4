import errno
import gzip
import os
import random
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import RECORDS, eventually, processes

import dsfs


def test_reads_and_seeks_match_plain_bytes(large_folder: Path, large: bytes) -> None:
    dice = random.Random(2)
    with dsfs.open(large_folder, "whole.txt") as file:
        for _ in range(60):
            start, count = dice.randrange(len(large) + 1000), dice.choice([1, 100, 700_000])
            file.seek(start)
            assert file.read(count) + file.read(count) == large[start : start + 2 * count]
        assert file.seek(-5, os.SEEK_END) == len(large) - 5
        file.seek(1)
        assert file.read() == large[1:]


def test_a_single_shard_needs_no_path(shards: Path) -> None:
    with dsfs.open(shards / "1.jsonl.gz") as file:
        assert b'"id": 320' in next(file)


def test_odd_names(tmp_path: Path) -> None:
    folder = tmp_path / "odd"
    folder.mkdir()
    for name in ["a b?c#d%41", "12:00", "名", "line\nbreak", os.fsdecode(b"\xff")]:
        (folder / name).write_bytes(b"x")
        with dsfs.open(folder, name) as file:
            assert file.read() == b"x"


def test_errors_are_the_fitting_oserror(shards: Path) -> None:
    with pytest.raises(FileNotFoundError, match="9.jsonl"):
        dsfs.open(shards, "9.jsonl")
    with pytest.raises(FileNotFoundError, match="reversed"):
        dsfs.open(shards, "@lines=9-2/0.jsonl")
    with pytest.raises(FileNotFoundError, match="absent"):
        dsfs.open(shards / "absent", "x")
    with pytest.raises(FileNotFoundError, match="built-in"):
        dsfs.open("absent.jsonl.zst")
    with pytest.raises(ValueError, match="empty"):
        dsfs.open([], "0.jsonl")
    with pytest.raises(IsADirectoryError):
        dsfs.open(shards)
    with pytest.raises(NotADirectoryError):
        dsfs.open(shards, "0.jsonl/x")
    with pytest.raises(OSError, match="unknown flag: --cache-folder"):
        dsfs.open(shards, "0.jsonl", cache_folder="x")


def test_damage_is_an_exception_but_only_for_who_reaches_it(large_folder: Path, large: bytes) -> None:
    with dsfs.open(large_folder, "cut.txt") as file:
        assert file.readline() == large[: large.index(b"\n") + 1]
        with pytest.raises(OSError, match="corrupt data") as raised:
            for _ in file:
                pass
    assert raised.value.errno == errno.EIO


def test_a_replaced_file_is_never_mixed_in(tmp_path: Path, large: bytes) -> None:
    path = tmp_path / "a.txt"
    path.write_bytes(large)
    with dsfs.open(path) as file:
        file.seek(1)
        file.read(1)
        path.write_bytes(large[::-1])
        file.seek(len(large) - 10)
        for _ in range(2):
            with pytest.raises(OSError, match="changed") as raised:
                file.read()
            assert raised.value.errno == errno.ESTALE


def test_a_killed_dsfs_is_not_the_end_of_the_file(large_folder: Path) -> None:
    with dsfs.open(large_folder, "whole.txt") as file:
        file.readline()
        (pid,) = processes(large_folder)
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(OSError, match="dsfs process has ended"):
            file.read()


def test_a_lost_connection_is_resumed(large_folder: Path, large: bytes) -> None:
    with dsfs.open(large_folder, "whole.txt") as file:
        first = file.readline()
        file.raw._connection.sock.shutdown(socket.SHUT_RDWR)
        assert first + file.read() == large


def test_a_forked_child_does_not_take_its_parents_bytes(large_folder: Path, large: bytes) -> None:
    with dsfs.open(large_folder, "whole.txt") as file:
        first = file.readline()
        child = os.fork()
        if child == 0:
            os._exit(0 if first + file.read() == large else 1)
        assert os.waitpid(child, 0)[1] == 0
        assert first + file.read() == large


def test_files_share_a_process_that_holds_no_secret_and_ends_with_them(shards: Path) -> None:
    header = "https://data.example/=Authorization: SECRET"
    with dsfs.open(shards, "0.jsonl", header=header) as file, dsfs.open(shards, "1.jsonl", header=header):
        (command,) = processes(shards).values()
        token = file.raw._server._url.path.strip("/")
        assert "SECRET" not in command
        assert token not in command + repr(file) + repr(vars(file.raw))
    assert not processes(shards)


@pytest.mark.parametrize("opening", ["dsfs.open(sys.argv[1], '0.jsonl')", "dsfs.mount(sys.argv[1], sys.argv[2])"])
def test_dsfs_ends_when_its_owner_is_killed(shards: Path, tmp_path: Path, opening: str) -> None:
    # The forked child stays, as a DataLoader's worker may.
    script = f"import dsfs, os, sys\nwith {opening}:\n    if os.fork(): print(flush=True)\n    sys.stdin.read()"
    folder = tmp_path / "mount"
    folder.mkdir()
    command = [sys.executable, "-c", script, shards, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        assert len(processes(shards)) == 1
        owner.kill()
        eventually(lambda: not processes(shards))
        assert str(folder) not in Path("/proc/mounts").read_text()


def test_mount(shards: Path) -> None:
    with dsfs.mount(shards) as root:
        assert (root / "0.jsonl").read_bytes() == gzip.decompress((shards / "0.jsonl.gz").read_bytes())
        assert len((root / "@join/train.jsonl").read_text().splitlines()) == RECORDS
    assert not root.exists()
