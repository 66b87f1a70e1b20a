"""A store of JSON results by key, shared by concurrent runs. Any error counts as a cache miss."""

import contextlib
import hashlib
import json
import os
import pickle
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from chartlint.model.errors import ChartlintError
from chartlint.system import reads
from chartlint.system.directories import cache_directory

SIZE_LIMIT = 512 * 2**20
_SHARDS = 16  # one directory for each first digit of a key; a write evicts only from its own


def digest(parts: Iterable[bytes | str]) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogatepass")
        total.update(b"%d:" % len(data))
        total.update(data)
    return total.hexdigest()


@dataclass(frozen=True)
class Cache:
    directory: Path | None = None  # None stores nothing
    salt: str = ""
    size_limit: int = SIZE_LIMIT

    @classmethod
    def of_user(cls) -> Self:
        with reads.unrecorded():
            return cls(directory, _own_code()) if (directory := results_directory()) else cls()

    def key(self, parts: Iterable[bytes | str]) -> str:
        return digest([self.salt, *parts])

    def get(self, key: str) -> Any:
        if not self.directory:
            return None
        path = self.directory / key[0] / key
        with reads.unrecorded():
            try:
                with path.open("rb") as file:
                    # The directory may have been open to others before, or they may have put theirs in its place.
                    if os.fstat(file.fileno()).st_uid != os.getuid():
                        return None
                    entry = self._decode(zlib.decompress(file.read()))  # zlib checks a sum of the content
            except Exception:
                return None
            with contextlib.suppress(OSError):
                path.touch(mode=0o600)
        return entry.get(key) if isinstance(entry, dict) else None

    def put(self, key: str, value: Any) -> None:
        if not self.directory:
            return
        data = zlib.compress(self._encode({key: value}), 1)
        room = self.size_limit // _SHARDS - len(data)
        if room < 0:
            return
        shard = self.directory / key[0]
        with reads.unrecorded(), contextlib.suppress(OSError):
            shard.mkdir(mode=0o700, exist_ok=True)
            _evict(shard, room)
            # Readers see the whole entry or none. What a killed run leaves here is evicted like any old entry.
            with tempfile.NamedTemporaryFile(dir=shard, delete=False) as draft:
                draft.write(data)
            Path(draft.name).replace(shard / key)

    def _encode(self, entry: Any) -> bytes:
        return json.dumps(entry).encode()

    def _decode(self, data: bytes) -> Any:
        return json.loads(data)


class PickleCache(Cache):
    """Loading an entry can run code, so only the entries that were written in this very directory are found."""

    @classmethod
    def of_user(cls) -> Self:
        """Each key holds the moment at which a file arrived here, which no checkout, archive or copy can set."""
        if not (directory := results_directory()):
            return cls()
        marker = directory / "created"
        try:
            with contextlib.suppress(FileExistsError):
                marker.touch(mode=0o600, exist_ok=False)
            status = marker.lstat()
        except OSError:
            return cls()
        return cls(directory, f"{status.st_ino} {status.st_ctime_ns}")

    def _encode(self, entry: Any) -> bytes:
        return pickle.dumps(entry)

    def _decode(self, data: bytes) -> Any:
        return pickle.loads(data)


def results_directory() -> Path | None:
    """Renders contain Secrets, so the cache is used only if its directory is private to this user."""
    try:
        directory = cache_directory() / "results"
        directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        directory.mkdir(mode=0o700, exist_ok=True)
        if directory.stat().st_uid != os.getuid():
            return None
        directory.chmod(0o700)
    except (OSError, ChartlintError):
        return None
    return directory


@reads.question
def digest_of_entry(cache: Cache, key: str) -> str:
    """Call this before `get`, for an entry that can change under its key. Other entries are not recorded."""
    try:
        return digest([(cache.directory / key[0] / key).read_bytes()]) if cache.directory else ""
    except OSError:
        return ""


def _evict(shard: Path, room: int) -> None:
    """Remove the entries that were used longest ago, until the rest fit into `room` bytes."""
    entries = []
    for entry in os.scandir(shard):
        with contextlib.suppress(FileNotFoundError):
            status = entry.stat()
            entries.append((status.st_mtime_ns, max(status.st_size, 4096), entry.path))
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            Path(path).unlink(missing_ok=True)


@cache
def _own_code() -> str:
    return digest(Path(file).read_bytes() for file in own_files() if not file.endswith(".md"))


def own_files() -> Iterator[str]:
    """The code, the rule pages and the fact tables, in an order that does not depend on where they are installed."""
    for package in ("chartlint", "chartlint.catalog"):
        yield from _files_below(next(iter(import_module(package).__path__)))


def _files_below(directory: str) -> Iterator[str]:
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".json", ".md")) and entry.is_file():
            yield entry.path
        elif entry.is_dir() and entry.name not in ("__pycache__", "catalog"):
            yield from _files_below(entry.path)
