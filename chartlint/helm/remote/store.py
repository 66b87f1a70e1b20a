"""What has been downloaded: kept in memory, and on disk for other workers and later runs."""

import base64
import contextlib
import fcntl
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from chartlint.helm.errors import CannotRenderError
from chartlint.system.cache import Cache

FOREVER = math.inf
LISTING_SECONDS = 30 * 60  # how long a list of versions, or a tag that may move, is believed
THIS_RUN = 0
_FORMAT = "1"

Key = tuple[str, ...]


class NotAtHandError(CannotRenderError):
    def __init__(self) -> None:
        super().__init__(
            "its chart is not on this machine, and --offline forbids a download",
            "run once without --offline, or pass --chart-mirror with a folder that holds the chart",
        )


class Entry(NamedTuple):
    value: Any
    run: str
    time: float


@dataclass
class Store:
    offline: bool
    use_disk: bool
    run: str  # the same in all the workers of one run
    _memory: dict[Key, Entry] = field(default_factory=dict)

    def get(self, key: Key, seconds: float) -> Entry | None:
        """The entry, if it is of this run or no older than `seconds`."""
        if (entry := self._memory.get(key)) and self._is_good(entry, seconds):
            return entry
        if not (stored := self._disk.get(self._disk.key(key))):
            return None
        entry = self._memory[key] = Entry(*stored)
        return entry if self._is_good(entry, seconds) else None

    def put(self, key: Key, entry: Entry) -> None:
        self._memory[key] = entry
        self._disk.put(self._disk.key(key), entry)

    def obtain(self, key: Key, seconds: float, download: Callable[[], Any]) -> Entry:
        """From the store, else downloaded by one worker while the others wait. `download` must not `obtain`."""
        if entry := self.get(key, FOREVER if self.offline else seconds):
            return entry
        if self.offline:
            raise NotAtHandError
        with self._lock(key):
            if entry := self.get(key, seconds):
                return entry
            self.raise_failure(key)
            try:
                entry = Entry(download(), self.run, time.time())
            except CannotRenderError as error:
                self.note_failure(key, error)
                raise
            self.put(key, entry)
            return entry

    def archive(self, key: Key, download: Callable[[], bytes]) -> bytes:
        return base64.b64decode(self.obtain(key, FOREVER, lambda: base64.b64encode(download()).decode()).value)

    def note_failure(self, key: Key, error: CannotRenderError) -> None:
        self.put(("failure", *key), Entry([str(error), error.remedy], self.run, 0))

    def raise_failure(self, key: Key) -> None:
        """What has failed in this run is not tried again."""
        if entry := self.get(("failure", *key), THIS_RUN):
            raise CannotRenderError(*entry.value)

    def _is_good(self, entry: Entry, seconds: float) -> bool:
        return entry.run == self.run or abs(time.time() - entry.time) < seconds

    @cached_property
    def _disk(self) -> Cache:
        if self.use_disk and (private := Cache.of_user().folder):
            with contextlib.suppress(OSError):
                for folder in ("downloads", "downloads/locks"):
                    (private / folder).mkdir(mode=0o700, exist_ok=True)
                return Cache(private / "downloads", _FORMAT)
        return Cache()

    @contextlib.contextmanager
    def _lock(self, key: Key) -> Iterator[None]:
        """It only saves work: entries are written whole, so a file system without locks does no harm."""
        with contextlib.ExitStack() as stack:
            if self._disk.folder:
                with contextlib.suppress(OSError):
                    lock = os.open(self._disk.folder / "locks" / self._disk.key(key)[:2], os.O_CREAT | os.O_RDWR, 0o600)
                    stack.callback(os.close, lock)
                    fcntl.flock(lock, fcntl.LOCK_EX)
            yield
