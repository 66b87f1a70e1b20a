"""A time limit for work in this process."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from chartlint.system.process import TimeLimitError


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Raises `TimeLimitError`, even out of a regular expression. Only the main thread can be limited."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*_: object) -> None:
        raise TimeLimitError(f"it takes more than {seconds:g} s")

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
