"""A time limit for work in this process."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from chartlint.system.process import TimeLimitError


@contextmanager
def cpu_limit(seconds: float) -> Iterator[Callable[[], None]]:
    """Raises `TimeLimitError`. The main thread is interrupted; other threads must call the yielded function."""
    error, deadline = TimeLimitError(f"it takes more than {seconds:g} s"), time.thread_time() + seconds

    def check() -> None:
        if time.thread_time() > deadline:
            raise error

    def expire(*_: object) -> None:
        raise error

    if threading.current_thread() is not threading.main_thread():
        yield check
        return
    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield check
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
