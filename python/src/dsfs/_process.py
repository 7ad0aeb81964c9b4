"""Runs the dsfs program for as long as this process wants it.

`dsfs mount` and `dsfs serve` take a command, and end when it does. The command
here waits on a pipe, which the kernel closes however this process ends.
"""

import dataclasses
import errno
import importlib.metadata
import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence

Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Option = str | int | os.PathLike[str] | Sequence[str] | None

# Schedulers send USR1 and USR2 to all of a job's processes, to warn the trainer.
_REPORT_AND_WAIT = ["sh", "-c", 'trap "" USR1 USR2; echo "$DSFS_URL"; read _']


@dataclasses.dataclass(frozen=True, repr=False)
class Command:
    """The sources and flags for the program."""

    arguments: tuple[str, ...]
    headers: tuple[str, ...]  # they hold secrets, and so stay off the command line

    @classmethod
    def of(cls, source: Source, options: Mapping[str, Option]) -> "Command":
        arguments = _texts(source)
        if not arguments:  # dsfs would show all its built-in datasets
            raise ValueError("the list of sources is empty")
        for name, value in sorted(options.items()):
            if name != "header":
                arguments += [f"--{name.replace('_', '-')}={text}" for text in _texts(value)]
        return cls(tuple(arguments), tuple(_texts(options.get("header"))))


def _texts(value: Source | Option) -> list[str]:
    if value is None:
        return []
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [os.fspath(item) for item in value]
    return [os.fspath(value) if isinstance(value, os.PathLike) else str(value)]


class Process:
    """A dsfs process that is ready for use. It ends with `stop`, or when it is no longer referred to."""

    def __init__(self, verb: str, command: Command, *arguments: str) -> None:
        environment = dict(os.environ)
        if command.headers:
            environment["DSFS_HEADER"] = "\n".join(command.headers)
        with tempfile.TemporaryFile() as log:
            child = subprocess.Popen(
                [_program(), verb, *command.arguments, *arguments, "--", *_REPORT_AND_WAIT],
                env=environment,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for Python alone
            )
            _children.add(child)
            self.stop = weakref.finalize(self, _stop, child)
            assert child.stdout is not None
            with child.stdout:
                line = child.stdout.readline()
            if not line:
                self.stop()
                log.seek(0)
                raise _start_error(log.read().decode(errors="replace").strip(), child.returncode)
        self.poll = child.poll
        self.url = line.decode().strip()  # a secret


def _program() -> str:
    """Prefer the wheel's own program, since the environment may not be on the PATH."""
    site = os.path.dirname(os.path.dirname(__file__))
    for wheel in importlib.metadata.distributions(name="dsfs", path=[site]):
        for file in wheel.files or []:
            if file.name == "dsfs" and os.path.isfile(path := str(file.locate())):
                return path
    found = shutil.which("dsfs")
    if found is None:
        raise FileNotFoundError(errno.ENOENT, "the dsfs program is neither in this package nor on the PATH")
    return found


_CAUSES = {
    "no such file or directory": errno.ENOENT,
    "does not exist": errno.ENOENT,
    "permission denied": errno.EACCES,
    "not a directory": errno.ENOTDIR,
}


def _start_error(message: str, status: int) -> OSError:
    for words, number in _CAUSES.items():
        if words in message:
            return OSError(number, message)
    wrong_usage = status == 2
    return OSError(errno.EINVAL if wrong_usage else errno.EIO, message or f"dsfs ended with status {status}")


def _release(child: "subprocess.Popen[bytes]") -> None:
    assert child.stdin is not None
    child.stdin.close()


def _stop(child: "subprocess.Popen[bytes]") -> None:
    _release(child)
    child.wait()


def _release_all() -> None:
    """Close a forked process's copies of the pipes, or dsfs would outlive its owner."""
    for child in _children:
        _release(child)


_children: "weakref.WeakSet[subprocess.Popen[bytes]]" = weakref.WeakSet()
os.register_at_fork(after_in_child=_release_all)
