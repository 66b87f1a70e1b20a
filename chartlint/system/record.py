"""What a run read and what it found there, and which of its results still hold."""

import hashlib
import os
import pickle
import stat
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Read = tuple[str, Any]  # a key of `_STATES`, and its argument
Owner = Hashable  # the tasks that share what they have read, such as those of one cluster
EVERYONE: Owner = None
_MOST_HASHED = 2**24  # bytes of a file; an edit beyond them still changes its times


class StoredResult(NamedTuple):
    owners: set[Owner]  # those whose files it depends on
    data: bytes


@dataclass
class Record:
    reads: dict[Read, Any] = field(default_factory=dict)
    users: set[tuple[str, Owner]] = field(default_factory=set)  # each file, with each owner that needs its content
    results: dict[str, StoredResult] = field(default_factory=dict)  # by the task's key
    untracked: str = ""  # something that the run did, and that a later run cannot verify
    _earlier: dict[str, StoredResult] = field(default_factory=dict)
    _edited: frozenset[str] = frozenset()  # since the run of `_earlier`

    def add(self, other: "Record") -> None:
        for read, state in other.reads.items():
            if self.reads.setdefault(read, state) != state:
                self.untracked = "an input changed during the run"
        self.users |= other.users
        self.untracked = self.untracked or other.untracked

    def edited_files(self) -> set[str] | None:
        """None if anything has changed but the content of files."""
        edited = set()
        for read in sorted(self.reads, key=lambda read: read[0] == "answer"):  # these can start a program
            then, now = self.reads[read], state_of(read)
            if now != then:
                if read[0] != "content" or now[0] != then[0]:
                    return None
                edited.add(read[1])
        return edited

    def after(self, edited: set[str]) -> "Record":
        """The start of the next run's record: the results that the edits cannot reach, and the reads behind them."""
        users = {(file, owner) for file, owner in self.users if file in edited}
        earlier = _unreached(self.results, {owner for _, owner in users})
        if not earlier or {file for file, _ in users} != edited:  # a file with no user may decide anything
            return Record()
        reads = {read: state for read, state in self.reads.items() if read[0] != "content" or read[1] not in edited}
        return Record(reads, self.users - users, _earlier=earlier, _edited=frozenset(edited))

    def reusable(self) -> dict[str, StoredResult]:
        """The earlier run's results, but for those whose owner has started to use an edited file."""
        return _unreached(self._earlier, {owner for file, owner in self.users if file in self._edited})

    def __getstate__(self) -> dict[str, Any]:
        return vars(Record(self.reads, self.users, self.results, self.untracked))


def _unreached(results: dict[str, StoredResult], reached: set[Owner]) -> dict[str, StoredResult]:
    if EVERYONE in reached:
        return {}
    return {key: result for key, result in results.items() if reached.isdisjoint(result.owners)}


def state_of(read: Read) -> Any:
    try:
        return _STATES[read[0]](read[1])
    except (OSError, ValueError) as error:
        return (str(error),)


def digest_of(answer: object) -> bytes:
    return hashlib.sha256(repr(answer).encode()).digest()


def _type(path: str) -> Any:
    status = os.lstat(path)
    if not stat.S_ISLNK(status.st_mode):
        return status.st_mode, status.st_uid, status.st_gid
    target = os.path.realpath(path)
    return os.readlink(path), target, os.path.lexists(target) and os.lstat(target).st_mode


def _content(path: str) -> Any:
    """The bytes show an edit within one tick of the clock. The times show one that was undone while a run read it."""
    status, content = os.stat(path), b""
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            content = hashlib.sha256(file.read(min(status.st_size + 1, _MOST_HASHED))).digest()
    elif not stat.S_ISDIR(status.st_mode):
        return (os.urandom(16),)  # a pipe or a device never counts as unchanged
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, content


def _entries(path: str) -> Any:
    with os.scandir(path) as entries:
        return digest_of(sorted((entry.name, _entry_type(entry)) for entry in entries))


def _entry_type(entry: os.DirEntry[str]) -> Any:
    return state_of(("type", entry.path)) if entry.is_symlink() else (entry.is_dir(), entry.is_file())


def _variable(name: str | None) -> Any:
    return digest_of(sorted(os.environ.items()) if name is None else os.environ.get(name))


def _answer(question: bytes) -> Any:
    try:
        return digest_of(pickle.loads(question)())
    except Exception:
        return None


_STATES: dict[str, Callable[[Any], Any]] = {
    "type": _type,
    "content": _content,
    "entries": _entries,
    "variable": _variable,
    "answer": _answer,
}
