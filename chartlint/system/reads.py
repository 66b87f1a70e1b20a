"""Records all that this process reads, at the interpreter's own calls, so that no module has to remember to.

Files, directories and environment variables are recorded. What a later run could not verify makes the run untracked,
so that it is not cached: a connection, a write, or a program that is not declared with `question` or `unrecorded`.
"""

import glob
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from chartlint.system.record import EVERYONE, Owner, Read, Record, digest_of, state_of

_P = ParamSpec("_P")
_Result = TypeVar("_Result")

# Audit events, which Python raises however the operation is spelt.
_LISTINGS = {"os.listdir", "os.scandir"}
_WRITES = {f"os.{name}" for name in ("chmod", "link", "mkdir", "remove", "rename", "rmdir", "symlink", "truncate")}
_UNVERIFIABLE = {
    *(f"os.{name}" for name in ("chdir", "exec", "fork", "forkpty", "posix_spawn", "system")),
    *(f"socket.{name}" for name in ("connect", "getaddrinfo", "gethostbyname", "sendto")),
    *("builtins.input", "sqlite3.connect", "subprocess.Popen"),
}
_EVENTS = {"open", *_LISTINGS, *_WRITES, *_UNVERIFIABLE}
_WITHOUT_EVENT = ("stat", "lstat", "access", "readlink")  # of `os`; pathlib and os.path call these

current: Record | None = None
private_directories: set[str] = set()  # all that is in them follows from what was read elsewhere
_seen: set[Read] = set()
_is_unrecorded = ContextVar("is_unrecorded", default=False)
_owner: ContextVar[Owner] = ContextVar("owner", default=EVERYONE)
_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


def start(record: Record) -> None:
    """Adds every later read of this process to `record`."""
    global current
    current = record
    _seen.update(record.reads)
    _is_unrecorded.set(False)
    if not isinstance(os.environ, _Environment):
        _install()


def take() -> Record | None:
    """What was recorded since the last call."""
    global current
    taken, current = current, current and Record()
    return taken


def untracked(reason: str) -> None:
    """The result depends on something that the record cannot hold."""
    if current:
        current.untracked = current.untracked or reason


def unrecorded() -> AbstractContextManager[None]:
    """For work whose result follows from what is recorded elsewhere, such as helm on a private copy."""
    return _setting(_is_unrecorded, True)


def question(function: Callable[_P, _Result]) -> Callable[_P, _Result]:
    """Records the answer in place of what the function reads. A later run calls it again, and compares the `repr`."""

    @wraps(function)
    def ask(*args: _P.args, **kwargs: _P.kwargs) -> _Result:
        if not current or _is_unrecorded.get():
            return function(*args, **kwargs)
        try:
            with unrecorded():
                answer = function(*args, **kwargs)
        except BaseException:
            untracked(f"{function.__name__} failed")
            raise
        current.add(Record({("answer", pickle.dumps(partial(ask, *args, **kwargs))): digest_of(answer)}))
        return answer

    return ask


@question
def today() -> tuple[int, int, int]:
    return time.gmtime()[:3]


def size_of(path: os.PathLike[str]) -> int:
    """Of a plain `stat`, only the type and the permissions are recorded."""
    depend_on(path)
    return os.stat(path).st_size


def depend_on(file: os.PathLike[str]) -> None:
    """For a file that is not opened here."""
    _note("content", file)


def is_private(path: str) -> bool:
    return any(f"{path}/".startswith(f"{directory}/") for directory in tuple(private_directories))


def on_behalf_of(owner: Owner) -> AbstractContextManager[None]:
    return _setting(_owner, owner)


@contextmanager
def collecting() -> Iterator[set[str]]:
    """Yields the files that the block opens. Any other file counts as used by everyone.

    Code that keeps what it has read from them must call `use` each time that it hands that out.
    """
    opened: set[str] = set()
    with _setting(_opened, opened):
        yield opened


def use(files: Iterable[str]) -> None:
    if current:
        owner = _owner.get()
        current.users.update([(file, owner) for file in files])


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _note(kind: str, path: Any) -> None:
    """Call this before the read. An edit in between then shows as a change."""
    if not current or _is_unrecorded.get() or isinstance(path, int):
        return
    path = os.fsdecode(path)
    if "/.." in path and is_private(path):  # as from the copy of the base to another checkout
        path = os.path.normpath(path)
    if (kind, path) not in _seen:
        if is_private(path):
            return
        _observe((kind, path))
    if kind == "content":
        if (opened := _opened.get()) is None:
            current.users.add((path, EVERYONE))
        else:
            opened.add(path)


def _observe(read: Read) -> None:
    if current and read not in _seen and not _is_unrecorded.get():
        with unrecorded():
            current.reads.setdefault(read, state_of(read))
        _seen.add(read)


def _compare(kind: str, path: Any) -> None:
    """A file may be away for a part of the run, as on another branch. Only its content has times that show that."""
    if current and not (_is_unrecorded.get() or isinstance(path, int)) and (read := (kind, os.fsdecode(path))) in _seen:
        with unrecorded():
            current.add(Record({read: state_of(read)}))


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not current or _is_unrecorded.get():
        return
    if sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
        return  # the code is a part of every key
    if event in _UNVERIFIABLE or (event in _LISTINGS and isinstance(args[0], int)):
        untracked(event)
    elif event in _LISTINGS:
        _compare("entries", args[0] or ".")
        _note("entries", args[0] or ".")
    elif isinstance(args[0], int) or args[0] == os.devnull:
        return
    elif event == "open" and not args[2] & (os.O_WRONLY | os.O_RDWR):
        _note("content", args[0])
    elif not is_private(os.fsdecode(args[1] if event in ("os.link", "os.rename", "os.symlink") else args[0])):
        untracked(event)


def _recording(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(path: Any, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("dir_fd") is not None and not _is_unrecorded.get():
            untracked("a path is relative to a descriptor")
        _note("type", path)
        try:
            return function(path, *args, **kwargs)
        except FileNotFoundError:
            _compare("type", path)
            raise

    # shutil chooses its safer variants by these sets.
    for supported in (os.supports_dir_fd, os.supports_effective_ids, os.supports_fd, os.supports_follow_symlinks):
        if function in supported:
            supported.add(call)
    return call


class _Environment(os._Environ[str]):
    def __getitem__(self, name: str) -> str:
        if isinstance(name, str):
            _observe(("variable", name))
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        _observe(("variable", None))
        return super().__iter__()


def _install() -> None:
    sys.addaudithook(_audit)
    os.environ.__class__ = _Environment
    for name in _WITHOUT_EVENT:
        setattr(os, name, _recording(getattr(os, name)))
    # In Python 3.13, `Path.glob` has its own reference to the function.
    if (globber := getattr(glob, "_StringGlobber", None)) and hasattr(globber, "lstat"):
        globber.lstat = staticmethod(os.lstat)
