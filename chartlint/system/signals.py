"""Turns a signal into an exception, so that child programs are killed and staged Secrets are removed."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 2.0  # time to clean up, in which a second Ctrl-C is ignored

_endings: list[tuple[int, float]] = []  # each exit code, and when it was asked for


def exit_on_signals() -> None:
    for number in ENDING:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _frame: _exit(128 + received))


def give_up(message: str) -> None:
    """Exit as on a signal, with code 2: the run has no result."""
    print(message, file=sys.stderr)
    _exit(2)


def _exit(code: int) -> None:
    if not _endings or time.monotonic() - _endings[-1][1] > _GRACE_SECONDS:
        _endings.append((code, time.monotonic()))
        raise SystemExit(code)


def exit_if_ending() -> None:
    """Only the main thread receives a signal. Other threads call this to stop too."""
    if _endings:
        raise SystemExit(_endings[0][0])


@contextmanager
def signals_delayed() -> Iterator[None]:
    """Delay signals until the block ends. A signal mask is not enough: another thread could receive the signal."""
    held: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in ENDING if is_main and callable(signal.getsignal(number))]
    handlers = {number: signal.signal(number, lambda number, _frame: held.append(number)) for number in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
