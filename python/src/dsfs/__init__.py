"""Read remote, compressed dataset shards as plain files.

    with dsfs.open("gs://bucket/shards/", "@join/train.jsonl") as lines:
        print(next(lines))

This package starts the dsfs program and reads from it. `dsfs.fsspec` and
`dsfs.torch` need the libraries that they are named after.

Keyword options are the program's flags: `cache_dir="/x"` is `--cache-dir=/x`.
"""

import contextlib
import importlib
import io
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ._process import Command, Option, Process, Source
from ._reader import open_file
from ._server import connect

if TYPE_CHECKING:
    from . import fsspec as fsspec
    from . import torch as torch

__all__ = ["mount", "open"]


def open(source: Source, path: str | os.PathLike[str] | None = None, **options: Option) -> io.BufferedReader:
    """Open a file of a source. It is binary and seekable, and needs no FUSE.

    The path may go through views. It may be left out if the source shows only one file.
    """
    server = connect(Command.of(source, options))
    if path is not None:
        return open_file(server, os.fspath(path))
    names = server.names("")
    return open_file(server, names[0] if len(names) == 1 else "")


@contextlib.contextmanager
def mount(source: Source, folder: str | os.PathLike[str] | None = None, **options: Option) -> Iterator[Path]:
    """Mount a source for the length of a `with` block, on an empty folder or else a temporary one."""
    with contextlib.ExitStack() as stack:
        if folder is None:
            folder = tempfile.mkdtemp(prefix="dsfs-")
            stack.callback(os.rmdir, folder)
        root = Path(folder).absolute()
        process = Process("mount", Command.of(source, options), str(root))
        stack.callback(process.stop)
        yield root


def __getattr__(name: str) -> ModuleType:
    if name in ("fsspec", "torch"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
