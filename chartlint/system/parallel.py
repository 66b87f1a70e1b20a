"""Spreading work over the cores."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any, TypeVar

from chartlint.model.unchecked import CheckFailedError
from chartlint.system import reads, run_limit
from chartlint.system.record import Record
from chartlint.system.signals import ENDING

Item = TypeVar("Item")
Result = TypeVar("Result")
# Chunks for each worker. Large chunks share work within a cluster, but a large last chunk delays the run.
_CHUNKS = 32
_GRACE_SECONDS = 1.0  # for an interrupted worker to be ended by its pool


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    """`map` in worker processes, in order. `work` and `items` reach each worker once, not once an item."""
    if min(jobs, len(items)) <= 1:
        yield from map(work, items)
        return

    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A fork starts at once and shares what is loaded, but macOS's system libraries do not survive one.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    state = (work, items, run_limit.current, set(reads.private_directories) if reads.current else None)
    with reads.unrecorded():
        pool = ProcessPoolExecutor(min(jobs, len(items)), context, _Worker.start, state)
    others = set(multiprocessing.active_children())
    try:
        # The workers start here, and inherit the mask: a signal waits until they have their own handlers.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING)
        try:
            with reads.unrecorded():
                results = pool.map(_Worker.do, range(len(items)), chunksize=1 + len(items) // (jobs * _CHUNKS))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for result, record in results:
            if reads.current:
                reads.current.add(record)
            yield result
    except BrokenProcessPool:
        raise CheckFailedError("a worker process was killed, perhaps for lack of memory", "lower --jobs") from None
    except BaseException:
        # Unlike a terminal's Ctrl-C, an error or a signal from a CI runner reaches this process alone.
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


class _Worker:
    """The state of one worker process. A signal only aborts the current task, so its temporary files are removed."""

    work: Callable[[Any], Any]
    items: Sequence[Any]
    busy = threading.Lock()
    interrupted = False

    @classmethod
    def start(
        cls,
        work: Callable[[Any], Any],
        items: Sequence[Any],
        limit: run_limit.RunLimit | None,
        private_directories: set[str] | None,  # None if reads are not recorded
    ) -> None:
        cls.work, cls.items, run_limit.current = work, items, limit
        gc.freeze()  # a collection would walk, and so copy, all the memory that a fork shares
        if private_directories is not None:
            reads.private_directories.update(private_directories)
            reads.start(Record())
        for number in ENDING:
            if number == signal.SIGTERM or signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, cls.interrupt)
        threading.Thread(target=cls.end_if_abandoned, daemon=True).start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING)

    @classmethod
    def end_if_abandoned(cls) -> None:
        """The pool would leave the workers of a killed run waiting for ever, with its output pipe open.

        If one worker is killed, the pool of a newer Python only sends the others a signal, and waits for them to end.
        """
        import multiprocessing

        if parent := multiprocessing.parent_process():
            while parent.is_alive() and not cls.interrupted:
                parent.join(_GRACE_SECONDS)
            parent.join(_GRACE_SECONDS)
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
            with cls.busy:
                os._exit(1)

    @classmethod
    def interrupt(cls, _signal: int, _frame: FrameType | None) -> None:
        is_first, cls.interrupted = not cls.interrupted, True
        if is_first and cls.busy.locked():
            raise KeyboardInterrupt

    @classmethod
    def do(cls, index: int) -> Any:
        with cls.busy:
            if cls.interrupted:
                raise KeyboardInterrupt
            return cls.work(cls.items[index]), reads.take()
