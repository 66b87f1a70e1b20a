"""What has been downloaded, and the locks and records that the worker processes of one run share."""

import atexit
import base64
import contextlib
import fcntl
import math
import os
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from chartlint.helm.errors import CannotRenderError, NotFoundError
from chartlint.model.unchecked import UncheckedKind
from chartlint.system import reads
from chartlint.system.cache import Cache, digest_of_entry, results_directory

FOREVER = math.inf
LISTING_SECONDS = 30 * 60  # how long a version list or a mutable tag is cached
THIS_RUN = 0
_FORMAT = "2"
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


class OfflineError(CannotRenderError):
    def __init__(self) -> None:
        super().__init__(
            "its chart is not on this machine, and --offline forbids a download",
            "run once without --offline, or pass --chart-mirror with a directory that holds the chart",
            UncheckedKind.OFFLINE,
        )


class DownloadEntry(NamedTuple):
    value: Any
    run: str
    time: float
    is_public: bool  # no login was needed, so it may go in a CI cache that others can restore


@reads.question
def _is_recent(moment: float, seconds: float) -> bool:
    return abs(time.time() - moment) < seconds


@dataclass
class DownloadStore:
    offline: bool
    use_cache: bool
    shared: SharedState
    _memory: dict[Key, DownloadEntry] = field(default_factory=dict)

    def get(self, key: Key, seconds: float) -> DownloadEntry | None:
        """The entry, if it is of this run or no older than `seconds`."""
        if (entry := self._memory.get(key)) and self._is_fresh(entry, seconds):
            return entry
        for cache in self._caches:
            digest_of_entry(cache, cache.key(key))
        stored = [DownloadEntry(*fields) for cache in set(self._caches) if (fields := cache.get(cache.key(key)))]
        if not stored:
            return None
        entry = self._memory[key] = max(stored, key=lambda entry: entry.time)
        return entry if self._is_fresh(entry, seconds) else None

    def put(self, key: Key, entry: DownloadEntry) -> None:
        self._memory[key] = entry
        public, private = self._caches
        cache = public if entry.is_public else private
        cache.put(cache.key(key), entry)

    def obtain(
        self, key: Key, seconds: float, download: Callable[[], Any], is_public: Callable[[], bool]
    ) -> DownloadEntry:
        """The cached entry, or else one worker downloads it while the others wait. A failure is cached for the run."""
        if entry := self.get(key, FOREVER if self.offline else seconds):
            return entry
        if self.offline:
            raise OfflineError
        with self.shared.lock(key):
            if entry := self.get(key, seconds):
                return entry
            if failure := self.shared.get(("failure", *key)):
                reason, remedy, kind, is_not_found = failure
                if is_not_found:
                    raise NotFoundError(reason, remedy)
                raise CannotRenderError(reason, remedy, UncheckedKind(kind))
            try:
                value = download()
            except CannotRenderError as error:
                failure = [str(error), error.remedy, error.kind, isinstance(error, NotFoundError)]
                self.shared.put(("failure", *key), failure)
                raise
            entry = DownloadEntry(value, self.shared.run, time.time(), is_public())
            self.put(key, entry)
            return entry

    def archive(
        self, key: Key, download: Callable[[], bytes], is_public: Callable[[], bool], seconds: float = FOREVER
    ) -> bytes:
        entry = self.obtain(key, seconds, lambda: base64.b64encode(download()).decode(), is_public)
        return base64.b64decode(entry.value)

    @property
    def doubt(self) -> str:
        """The condition of a finding that rests on what an earlier run has downloaded."""
        return "unless its repository has changed since it was downloaded" if self.offline else ""

    def _is_fresh(self, entry: DownloadEntry, seconds: float) -> bool:
        return entry.run == self.shared.run or seconds == FOREVER or _is_recent(entry.time, seconds)

    @cached_property
    def _caches(self) -> tuple[Cache, Cache]:
        """The cache for public downloads, and the one for private downloads."""
        with reads.unrecorded(), contextlib.suppress(OSError):
            if self.use_cache and (results := results_directory()):
                public, private = results.with_name("public"), results / "downloads"
                public.mkdir(mode=0o700, exist_ok=True)
                private.mkdir(mode=0o700, exist_ok=True)
                return Cache(public, _FORMAT), Cache(private, _FORMAT)
        # The workers of this run still download each file once.
        temporary = Cache() if self.offline else self.shared.cache
        return temporary, temporary
