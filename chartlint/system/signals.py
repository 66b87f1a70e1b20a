"""Ending on a signal: as an exception, so that programs are killed and staged Secrets are removed on the way out."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 2.0  # for cleaning up, in which an impatient second Ctrl-C is not heard

_endings: list[tuple[int, float]] = []  # each exit code, and when it was asked for


def exit_on_signals() -> None:
    for number in ENDING:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, end)


def end(number: int, _frame: FrameType | None = None) -> None:
    _exit(128 + number)


def give_up(message: str) -> None:
    """End as on a signal, with the exit code of a run that has no verdict."""
    print(message, file=sys.stderr)
    _exit(2)


def _exit(code: int) -> None:
    if not _endings or time.monotonic() - _endings[-1][1] > _GRACE_SECONDS:
        _endings.append((code, time.monotonic()))
        raise SystemExit(code)


def exit_if_ending() -> None:
    """Only the main thread hears a signal, and then waits for the others. They have to ask."""
    if _endings:
        raise SystemExit(_endings[0][0])


@contextmanager
def undisturbed() -> Iterator[None]:
    """A signal takes effect afterwards. A mask would not do: another thread could receive it."""
    held: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    heard = [number for number in ENDING if is_main and callable(signal.getsignal(number))]
    handlers = {number: signal.signal(number, lambda number, _frame: held.append(number)) for number in heard}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
