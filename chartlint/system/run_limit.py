"""The time limit of a whole run."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from chartlint.model.unchecked import CheckFailedError
from chartlint.system import signals

_GRACE_SECONDS = 30  # to write the report of what was checked in time


@dataclass(frozen=True)
class RunLimit:
    seconds: float
    end: float  # by the monotonic clock, which worker processes share

    @property
    def error(self) -> CheckFailedError:
        return CheckFailedError(f"the run reached its time limit of {self.seconds:g} s", "raise --max-time")


current: RunLimit | None = None


@contextmanager
def limited_to(seconds: float) -> Iterator[None]:
    """Work stops at its next `raise_if_reached`. If it never gets there, the process ends with exit 2."""
    global current
    current = limit = RunLimit(seconds, time.monotonic() + seconds)
    message = f"error: {limit.error}; {limit.error.remedy}"
    previous = signal.signal(signal.SIGALRM, lambda *_: signals.give_up(message))
    signal.setitimer(signal.ITIMER_REAL, seconds + _GRACE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        current = None


def raise_if_reached() -> None:
    if current and time.monotonic() > current.end:
        raise current.error
