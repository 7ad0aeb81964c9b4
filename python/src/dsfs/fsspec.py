"""The fsspec filesystem "dsfs", which is read-only and needs no FUSE.

pandas.read_json("dsfs://00.jsonl", lines=True, storage_options={"source": "gs://bucket/shards/"})
"""

import datetime
import errno
import io
import posixpath
from typing import Any

from fsspec import AbstractFileSystem

from ._process import Command, Option, Source
from ._reader import BUFFER, Reader
from ._server import Server, connect


class _Details(dict[str, Any]):
    """What fsspec is told of a file. Its size is None until it is known or asked for.

    fsspec gets these details for every glob and every test of existence, and the size
    of a compressed shard takes a scan.
    """

    def __init__(self, server: Server, **details: Any) -> None:
        super().__init__(details)
        self._server = server

    def __getitem__(self, key: str) -> Any:
        if key == "size" and super().__getitem__(key) is None:
            self[key] = self._server.info(self["name"], "size")["size"]
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default

    def copy(self) -> "_Details":
        return _Details(self._server, **self)


class _File(io.BufferedReader):
    @property
    def size(self) -> int:
        """The size, which may take a scan."""
        assert isinstance(self.raw, Reader)
        return self.raw.size()


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


class FileSystem(AbstractFileSystem):  # type: ignore[misc]  # fsspec has no annotations
    """What a mount of `source` would show. Other keywords are flags of dsfs."""

    protocol = "dsfs"

    def __init__(self, source: Source, **options: Option) -> None:
        super().__init__()
        self._server = connect(Command.of(source, options))

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(one) for one in path]
        return super()._strip_protocol(path).lstrip("/")

    def info(self, path: str, **_: object) -> _Details:
        path = self._strip_protocol(path)
        info = self._server.info(path)
        if info["folder"]:
            return _Details(self._server, name=path, type="directory", size=0)
        return _Details(
            self._server, name=path, type="file", size=info["size"], mtime=info["modified"], etag=info["version"]
        )

    def ls(self, path: str, detail: bool = True, **_: object) -> list[_Details] | list[str]:
        path = self._strip_protocol(path)
        try:
            entries = [self._entry(path, name) for name in self._server.names(path)]
        except NotADirectoryError:
            entries = [self.info(path)]
        return entries if detail else [entry["name"] for entry in entries]

    def _entry(self, folder: str, name: str) -> _Details:
        path = posixpath.join(folder, name.rstrip("/"))
        if name.endswith("/"):
            return _Details(self._server, name=path, type="directory", size=0)
        return _Details(self._server, name=path, type="file", size=None)

    # fsspec's own versions of the next four take any error for a missing file,
    # so an outage would silently leave shards out.

    def _type(self, path: str) -> str | None:
        try:
            return str(self.info(path)["type"])
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, path: str, **_: object) -> bool:
        return self._type(path) is not None

    def isfile(self, path: str) -> bool:
        return self._type(path) == "file"

    def isdir(self, path: str) -> bool:
        return self._type(path) == "directory"

    def walk(self, path: str, *args: Any, on_error: Any = _raise_unless_missing, **options: Any) -> Any:
        return super().walk(path, *args, on_error=on_error, **options)

    def ukey(self, path: str) -> str:
        return self._server.info(self._strip_protocol(path))["version"]

    def modified(self, path: str) -> datetime.datetime:
        seconds = self._server.info(self._strip_protocol(path))["modified"]
        return datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc)

    def _open(self, path: str, mode: str = "rb", **_: object) -> _File:
        if mode != "rb":
            raise OSError(errno.EROFS, "dsfs is read-only", path)
        return _File(Reader(self._server, path), BUFFER)
