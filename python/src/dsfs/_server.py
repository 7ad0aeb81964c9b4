"""A client of `dsfs serve`, through the queries that docs/formats/http.md describes."""

import contextlib
import errno
import http.client
import json
import multiprocessing.context
import os
import urllib.parse
import weakref
from collections.abc import Callable
from typing import Literal, TypedDict, cast

from ._process import Command, Process


class Info(TypedDict):
    folder: bool
    size: int | None  # None until it is known
    modified: int
    version: str
    id: str  # of the corpus, if that was asked for


# What a connection raises when it is cut or refused. Errors from dsfs itself are never among them.
BROKEN = (ConnectionError, http.client.HTTPException)


class Server:
    """A running `dsfs serve`. A child process may use its parent's."""

    def __init__(self, command: Command, url: str, process: Process | None = None) -> None:
        self._command = command
        self._url = urllib.parse.urlsplit(url)
        self._process = process

    def __reduce__(self) -> tuple[Callable[..., "Server"], tuple[object, ...]]:
        # Any other pickle may be stored, or go to another machine.
        if is_starting_child():
            return Server, (self._command, self._url.geturl())
        return connect, (self._command,)

    def has_ended(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def connection(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(self._url.netloc, timeout=None)

    def get(self, connection: http.client.HTTPConnection, path: str, **query: str | int) -> http.client.HTTPResponse:
        """Send a request, and raise the error that dsfs answers with, if any."""
        target = self._url.path + urllib.parse.quote(os.fsencode(path))
        connection.request("GET", f"{target}?{urllib.parse.urlencode(query)}")
        response = connection.getresponse()
        if response.status != http.HTTPStatus.OK:
            number = getattr(errno, response.getheader("Dsfs-Errno", "EINVAL"))
            raise OSError(number, response.read().decode(errors="replace").strip())
        return response

    def ask(self, path: str, **query: str | int) -> bytes:
        """Get a whole reply."""
        ticket = os.urandom(8).hex()
        try:
            with contextlib.closing(self.connection()) as connection:
                return self.get(connection, path, ticket=ticket, **query).read()
        except BROKEN as cause:
            self.raise_failure(ticket)
            raise OSError(errno.EIO, f"{path}: the connection to dsfs was cut") from cause

    def raise_failure(self, ticket: str) -> None:
        """Raise the error for which dsfs cut the reply with this ticket, if it did."""
        try:
            with contextlib.closing(self.connection()) as connection:
                self.get(connection, "", failure=ticket)
        except BROKEN:
            raise OSError(errno.EIO, "the dsfs process has ended") from None

    def info(self, path: str, wait_for: Literal["", "size", "id"] = "") -> Info:
        return cast(Info, json.loads(self.ask(path, info=wait_for)))

    def size(self, path: str, version: str) -> int:
        """Give a file's size, which may take a scan."""
        return int(json.loads(self.ask(path, info="size", version=version))["size"])

    def names(self, path: str) -> list[str]:
        """List a folder. The name of each folder in it ends with a slash."""
        return [os.fsdecode(urllib.parse.unquote_to_bytes(line)) for line in self.ask(path, list="").splitlines()]


def is_starting_child() -> bool:
    """Tell whether multiprocessing is pickling the arguments of a process that it starts."""
    return multiprocessing.context.get_spawning_popen() is not None


def start(command: Command) -> Server:
    process = Process("serve", command)
    return Server(command, process.url, process)


def connect(command: Command) -> Server:
    """Give the server that is in use for this command, or else start one."""
    key = (command, os.getpid(), os.getcwd())
    server = _in_use.get(key)
    if server is None or server.has_ended():
        server = _in_use[key] = start(command)
    return server


_in_use: "weakref.WeakValueDictionary[tuple[Command, int, str], Server]" = weakref.WeakValueDictionary()
