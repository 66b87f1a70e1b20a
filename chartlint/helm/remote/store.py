"""What has been downloaded: kept in memory, and on disk for other workers and later runs."""

import base64
import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.shared_state import Key, SharedState
from chartlint.model.unchecked import UncheckedKind
from chartlint.system.cache import Cache

FOREVER = math.inf
LISTING_SECONDS = 30 * 60  # how long a version list or a mutable tag is cached
THIS_RUN = 0
_FORMAT = "2"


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
                reason, remedy, kind = failure
                raise CannotRenderError(reason, remedy, UncheckedKind(kind))
            try:
                value = download()
            except CannotRenderError as error:
                self.shared.put(("failure", *key), [str(error), error.remedy, error.kind])
                raise
            entry = DownloadEntry(value, self.shared.run, time.time(), is_public())
            self.put(key, entry)
            return entry

    def archive(
        self, key: Key, download: Callable[[], bytes], is_public: Callable[[], bool], seconds: float = FOREVER
    ) -> bytes:
        entry = self.obtain(key, seconds, lambda: base64.b64encode(download()).decode(), is_public)
        return base64.b64decode(entry.value)

    def _is_fresh(self, entry: DownloadEntry, seconds: float) -> bool:
        return entry.run == self.shared.run or abs(time.time() - entry.time) < seconds

    @cached_property
    def _caches(self) -> tuple[Cache, Cache]:
        """The cache for public downloads, and the one for private downloads."""
        if self.use_cache and (results := Cache.of_user().directory):
            public, private = results.with_name("public"), results / "downloads"
            with contextlib.suppress(OSError):
                public.mkdir(mode=0o700, exist_ok=True)
                private.mkdir(mode=0o700, exist_ok=True)
                return Cache(public, _FORMAT), Cache(private, _FORMAT)
        # The workers of this run still download each file once.
        temporary = Cache() if self.offline else self.shared.cache
        return temporary, temporary
