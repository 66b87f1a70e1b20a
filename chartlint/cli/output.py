"""The terminal: colour, progress and writing the result."""

import os
import sys
import time
from collections.abc import Iterator
from typing import TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 1.0


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if forced := os.environ.get("FORCE_COLOR"):
        return forced not in ("0", "false")
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def stream(text: str) -> None:
    """Always UTF-8, whatever the locale. A closed pipe, as after `head`, ends the run."""
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def emit(text: str) -> None:
    """For a finished result: a closed pipe does not change the exit code."""
    try:
        stream(text)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def with_progress(items: Iterator[Item], total: int) -> Iterator[Item]:
    """Shows a bar on a terminal, once the run has turned out to be long."""
    start, done = time.monotonic(), 0
    for item in items:
        yield item
        done += 1
        if done < total and sys.stderr.isatty() and time.monotonic() - start > _QUIET_SECONDS:
            break
    else:
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("checking", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("", total=total, completed=done)
        for item in items:
            yield item
            progress.advance(task)
