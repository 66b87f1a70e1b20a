"""A store of JSON results by key, shared by concurrent runs. Any error counts as a cache miss."""

import contextlib
import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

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
    def of_user(cls) -> "Cache":
        """Renders contain Secrets, so the cache is used only if its directory is private to this user."""
        directory = cache_directory() / "results"
        try:
            directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            directory.mkdir(mode=0o700, exist_ok=True)
            if directory.stat().st_uid != os.getuid():
                return cls()
            directory.chmod(0o700)
        except OSError:
            return cls()
        return cls(directory, _own_code())

    def key(self, parts: Iterable[bytes | str]) -> str:
        return digest([self.salt, *parts])

    def get(self, key: str) -> Any:
        if not self.directory:
            return None
        path = self.directory / key[0] / key
        try:
            entry = json.loads(zlib.decompress(path.read_bytes()))  # zlib checks a sum of the content
        except (OSError, ValueError, zlib.error):
            return None
        with contextlib.suppress(OSError):
            path.touch(mode=0o600)
        return entry.get(key) if isinstance(entry, dict) else None

    def put(self, key: str, value: Any) -> None:
        if not self.directory:
            return
        data = zlib.compress(json.dumps({key: value}).encode(), 1)
        room = self.size_limit // _SHARDS - len(data)
        if room < 0:
            return
        shard = self.directory / key[0]
        with contextlib.suppress(OSError):
            shard.mkdir(mode=0o700, exist_ok=True)
            _evict(shard, room)
            # Readers see the whole entry or none. What a killed run leaves here is evicted like any old entry.
            with tempfile.NamedTemporaryFile(dir=shard, delete=False) as draft:
                draft.write(data)
            Path(draft.name).replace(shard / key)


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
    code, catalog = (Path(next(iter(import_module(name).__path__))) for name in ("chartlint", "chartlint.catalog"))
    # Sort each directory separately, so that the order does not depend on where they are installed.
    return digest(file.read_bytes() for file in [*sorted(code.rglob("*.py")), *sorted(catalog.glob("facts/*"))])
