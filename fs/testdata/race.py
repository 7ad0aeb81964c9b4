"""Races every use of a file's size against open() and the end of its scan.

Usage: race.py FOLDER PLAIN

Each file in FOLDER is cold, and must have the bytes of the file PLAIN, a tar
archive. On each, three threads use the size while a fourth opens it in a loop.
"""

from __future__ import annotations

import codecs
import ctypes
import io
import mmap
import os
import pathlib
import random
import shutil
import sys
import tarfile
import tempfile
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

warnings.simplefilter("ignore")
FOLDER, PLAIN = sys.argv[1:]
WANT = pathlib.Path(PLAIN).read_bytes()
SIZE = len(WANT)

libc = ctypes.CDLL(None)
libc.fopen.restype = ctypes.c_void_p
libc.ftell.restype = ctypes.c_long


def with_descriptor(use: Callable[[int], bool]) -> Callable[[str], bool]:
    """Opens with os.open, after an open() that leaves its traces on the stack."""

    def run(path: str) -> bool:
        open(path, "rb").close()
        fd = os.open(path, os.O_RDONLY)
        try:
            return use(fd)
        finally:
            os.close(fd)

    return run


def with_file(use: Callable[[io.BufferedReader], bool]) -> Callable[[str], bool]:
    def run(path: str) -> bool:
        with open(path, "rb") as file:
            return use(file)

    return run


def copied(path: str) -> bool:
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfile(path, copy.name)
        return copy.read() == WANT


def archived(path: str) -> bool:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar, open(path, "rb") as file:
        tar.addfile(tar.gettarinfo(arcname="f", fileobj=file), file)
    out.seek(0)
    with tarfile.open(fileobj=out) as tar:
        member = tar.extractfile("f")
        return member is not None and member.read() == WANT


def members(path: str) -> list[tuple[str, int]]:
    with tarfile.open(path) as tar:
        return [(member.name, member.size) for member in tar]


def told_by_stdio(path: str) -> bool:
    stream = ctypes.c_void_p(libc.fopen(os.fsencode(path), b"rb"))
    try:
        libc.fgetc(stream)
        libc.fseek(stream, ctypes.c_long(0), os.SEEK_END)
        return bool(libc.ftell(stream) == SIZE)
    finally:
        libc.fclose(stream)


def listed_size(path: str) -> int:
    with os.scandir(FOLDER) as entries:
        return next(entry for entry in entries if entry.path == path).stat().st_size


USES: dict[str, Callable[[str], bool]] = {
    "read": with_file(lambda f: f.read() == WANT),
    "read after a line": with_file(lambda f: f.readline() + f.read() == WANT),
    "lines": with_file(lambda f: b"".join(f) == WANT),
    "readall": lambda path: io.FileIO(path).readall() == WANT,
    "read_bytes": lambda path: pathlib.Path(path).read_bytes() == WANT,
    "text": lambda path: open(path, encoding="latin1", newline="").read() == WANT.decode("latin1"),
    "codecs": lambda path: codecs.open(path, encoding="latin1").read() == WANT.decode("latin1"),
    "fstat of a file": with_file(lambda f: os.fstat(f.fileno()).st_size == SIZE),
    "seek": with_file(lambda f: f.seek(0, os.SEEK_END) == SIZE),
    "seek and read": with_file(lambda f: f.seek(-9, os.SEEK_END) > 0 and f.read() == WANT[-9:]),
    "mmap": with_file(lambda f: mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_READ)[:] == WANT),
    "fstat": with_descriptor(lambda fd: os.fstat(fd).st_size == SIZE),
    "stat of a descriptor": with_descriptor(lambda fd: os.stat(fd).st_size == SIZE),
    "isfile": with_descriptor(lambda fd: os.path.isfile(fd) and os.path.getsize(fd) == SIZE),
    "open of a descriptor": with_descriptor(lambda fd: open(fd, "rb", closefd=False).read() == WANT),
    "stat": lambda path: os.stat(path).st_size == SIZE,
    "lstat": lambda path: os.lstat(path).st_size == SIZE,
    "scandir": lambda path: listed_size(path) == SIZE,
    "copyfile": copied,
    "tarfile writing": archived,
    "tarfile reading": lambda path: members(path) == members(PLAIN),
    "fseek and ftell": told_by_stdio,
}


def keep_opening(path: str, stop: threading.Event) -> None:
    while not stop.is_set():
        open(path, "rb").close()


def main() -> None:
    names = sorted(USES)
    with ThreadPoolExecutor(4) as pool:
        for number, file in enumerate(sorted(os.listdir(FOLDER))):
            path = os.path.join(FOLDER, file)
            # Every use gets its turn to start first.
            chosen = [names[number % len(names)], *random.Random(number).sample(names, 2)]
            stop = threading.Event()
            opener = pool.submit(keep_opening, path, stop)
            try:
                runs = [(name, pool.submit(USES[name], path)) for name in chosen]
                wrong = [name for name, run in runs if not run.result()]
            finally:
                stop.set()
            opener.result()
            if wrong:
                sys.exit(f"{file}: wrong: {wrong}")


main()
