"""A cache whose entries expire."""

import time
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Expiring(Generic[Value]):
    """Requests choose the keys, so the size is limited: the cache is cleared when full. Threads may share it."""

    def __init__(self, seconds: float, size: int = 4096) -> None:
        self._seconds, self._size = seconds, size
        self._entries: dict[Hashable, tuple[float, Value]] = {}

    def get(self, key: Hashable) -> Value | None:
        entry = self._entries.get(key)
        return entry[1] if entry and time.monotonic() < entry[0] else None

    def put(self, key: Hashable, value: Value) -> Value:
        if len(self._entries) >= self._size:
            self._entries.clear()
        self._entries[key] = (time.monotonic() + self._seconds, value)
        return value
