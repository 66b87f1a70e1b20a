"""Spreading work over the cores."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any, TypeVar

from chartlint.model.errors import ChartlintError

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    """`map` in worker processes, in order. `work` and `items` reach each worker once, not once an item."""
    if min(jobs, len(items)) <= 1:
        yield from map(work, items)
        return

    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A fork starts at once and shares what is loaded, but macOS's system libraries do not survive one.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(min(jobs, len(items)), context, _Worker.start, (work, items))
    try:
        yield from pool.map(_Worker.do, range(len(items)))
    except BrokenProcessPool:
        raise ChartlintError("a worker process was killed, perhaps for lack of memory; try a lower --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


class _Worker:
    """The state of one worker process. Ctrl-C unwinds its task, so that nothing temporary is left, and no more."""

    work: Callable[[Any], Any]
    items: Sequence[Any]
    busy = False
    interrupted = False

    @classmethod
    def start(cls, work: Callable[[Any], Any], items: Sequence[Any]) -> None:
        cls.work, cls.items = work, items
        signal.signal(signal.SIGINT, cls.interrupt)

    @classmethod
    def interrupt(cls, _signal: int, _frame: FrameType | None) -> None:
        cls.interrupted = True
        if cls.busy:
            raise KeyboardInterrupt

    @classmethod
    def do(cls, index: int) -> Any:
        if cls.interrupted:
            raise KeyboardInterrupt
        cls.busy = True
        try:
            return cls.work(cls.items[index])
        finally:
            cls.busy = False
