"""A seekable file that is read from `dsfs serve`."""

import errno
import http.client
import io
import os
from typing import TYPE_CHECKING

from ._server import BROKEN, Server

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BUFFER = 256 << 10
# After a seek, each request asks for only as much as has been read since. A reader
# that gets this far is sent all the rest.
_SEQUENTIAL = 16 << 20


def open_file(server: Server, path: str) -> io.BufferedReader:
    return io.BufferedReader(Reader(server, path), BUFFER)


class Reader(io.RawIOBase):
    mode = "rb"
    # BufferedReader looks at this for each line, and the inherited property is slow.
    __slots__ = ("closed",)
    closed: bool

    def __init__(self, server: Server, path: str) -> None:
        self.closed = False
        self._server: Server | None = None  # None once closed
        self._connection = server.connection()
        info = server.info(path)
        if info["folder"]:
            raise IsADirectoryError(errno.EISDIR, f"{path or 'the source'} is a folder: name a file in it")
        self.name = f"dsfs://{path}"
        self._server = server
        self._path = path
        self._version = info["version"]
        self._size = info["size"]
        self._position = 0
        self._last_seek = 0
        self._pid = os.getpid()
        self._ticket = ""
        self._reply: http.client.HTTPResponse | None = None
        self._reply_end: int | None = None  # None if the reply runs to the end of the file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def size(self) -> int:
        if self._size is None:
            self._size = self._running().size(self._path, self._version)
        return self._size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_CUR:
            offset += self._position
        elif whence == os.SEEK_END:
            offset += self.size()
        if offset < 0:
            raise OSError(errno.EINVAL, "negative position")
        if offset != self._position:
            if self._reply is not None:
                self._hang_up()
            self._position = self._last_seek = offset
        return offset

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(4 * BUFFER), b""))

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer).cast("B")
        if self._pid != os.getpid():  # after a fork, the connection is the parent's
            self._pid = os.getpid()
            self._hang_up()
        # dsfs may close a connection that has been idle, so one cut is no error yet.
        for _ in range(2):
            try:
                return self._receive(view)
            except BROKEN:
                self._hang_up()
                self._running().raise_failure(self._ticket)
            except BaseException:  # such as Ctrl-C, with an unknown part of the reply taken
                self._hang_up()
                raise
        raise OSError(errno.EIO, f"{self._path}: the connection to dsfs was cut")

    def _receive(self, view: memoryview) -> int:
        at_end = self._size is not None and self._position >= self._size
        if at_end or not view:
            return 0
        if self._reply is None:
            self._reply = self._request(len(view))
        count = self._reply.readinto(view)
        if count == 0 and self._reply.length:  # http.client takes this cut for the end
            raise http.client.IncompleteRead(b"")
        self._position += count
        if self._position == self._reply_end:
            self._reply.read()  # its end, which frees the connection
            self._reply = None
        return count

    def _request(self, wanted: int) -> http.client.HTTPResponse:
        self._ticket = os.urandom(8).hex()
        query: dict[str, str | int] = {"from": self._position, "version": self._version, "ticket": self._ticket}
        since_seek = self._position - self._last_seek
        self._reply_end = None
        if self._last_seek > 0 and since_seek < _SEQUENTIAL:
            query["count"] = count = max(wanted, since_seek)
            self._reply_end = self._position + count
        return self._running().get(self._connection, self._path, **query)

    def _running(self) -> Server:
        if self._server is None:
            raise ValueError("I/O operation on closed file")
        return self._server

    def _hang_up(self) -> None:
        self._connection.close()
        self._reply = None

    def close(self) -> None:
        self._hang_up()
        self._server = None
        self.closed = True
