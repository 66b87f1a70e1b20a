"""Locks and records that the worker processes of one run share, in a temporary directory."""

import atexit
import contextlib
import fcntl
import os
import random
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from chartlint.system.cache import Cache

Key = tuple[str, ...]


@dataclass
class SharedState:
    """Create this before the workers start. It only saves work: workers still run if it has no directory."""

    run: str = field(default_factory=lambda: os.urandom(16).hex())
    _memory: dict[Key, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        atexit.register(self._remove)

    def get(self, key: Key) -> Any:
        return self.cache.get(self.cache.key(key)) or self._memory.get(key)

    def put(self, key: Key, value: Any) -> None:
        self._memory[key] = value
        self.cache.put(self.cache.key(key), value)

    @contextlib.contextmanager
    def lock(self, key: Key, holders: int = 1) -> Iterator[None]:
        """Waits until fewer than `holders` processes hold it."""
        with contextlib.ExitStack() as stack:
            if directory := self.cache.directory:
                with contextlib.suppress(OSError):
                    paths = [directory / f"{self.cache.key(key)}.{number}.lock" for number in range(holders)]
                    files = [stack.enter_context(path.open("ab")) for path in paths]
                    if not any(_try_lock(file.fileno()) for file in files):
                        fcntl.flock(random.choice(files), fcntl.LOCK_EX)
            yield

    @cached_property
    def cache(self) -> Cache:
        """Most runs download nothing, and never create the directory."""
        try:
            self._directory.mkdir(mode=0o700, exist_ok=True)
        except OSError:
            return Cache()
        return Cache(self._directory)

    @property
    def _directory(self) -> Path:
        return Path(tempfile.gettempdir(), f"chartlint-{self.run}")

    def _remove(self) -> None:
        with contextlib.suppress(OSError):
            shutil.rmtree(self._directory)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
