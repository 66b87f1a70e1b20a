"""Running programs, and work in this process, within limits."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from chartlint.model.unchecked import CheckFailedError, UncheckedKind
from chartlint.system import reads, run_limit
from chartlint.system.signals import exit_if_ending, signals_delayed

MEMORY_LIMIT = 2 * 2**30
OUTPUT_LIMIT = 64 * 2**20
# Runs are short, so fewer Go garbage collections save a fifth of the time. They increase near the memory limit.
GO_MEMORY_SETTINGS = {"GOGC": "400", "GOMEMLIMIT": str(MEMORY_LIMIT // 2)}
_WATCH_SECONDS = 0.1
_OUT_OF_MEMORY = b"fatal error: runtime: out of memory", b"fatal error: out of memory"  # in Go's words


class TimeLimitError(CheckFailedError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason, "raise --timeout")


@dataclass(frozen=True)
class ProcessResult:
    succeeded: bool
    stdout: bytes
    stderr: str


def run(command: Sequence[str | Path], environment: Mapping[str, str], seconds: float) -> ProcessResult:
    """Run a program with no input. One that outlasts `seconds`, or takes or prints too much, is killed."""
    try:
        with ExitStack() as stack:
            with signals_delayed():
                child = stack.enter_context(_start(command, environment))
                stack.callback(child.kill)
            stdout, stderr = _wait_for(child, Path(command[0]).name, seconds)
    except CheckFailedError as error:
        reads.untracked(str(error))
        raise
    return ProcessResult(child.returncode == 0, stdout, stderr.decode(errors="replace"))


@contextmanager
def private_directory() -> Iterator[Path]:
    """A temporary directory that is removed even if a signal arrives."""
    stack = ExitStack()
    try:
        with signals_delayed(), reads.unrecorded():
            name = stack.enter_context(tempfile.TemporaryDirectory(prefix="chartlint-"))
            names = {name, os.path.realpath(name)}
            reads.private_directories.update(names)
            stack.callback(reads.private_directories.difference_update, names)
        yield Path(name)
    except OSError as error:
        reason = f"temporary files cannot be written: {error.strerror}"
        reads.untracked(reason)
        raise CheckFailedError(reason, "free some disk space, or set TMPDIR", UncheckedKind.FILE) from None
    finally:
        with signals_delayed(), reads.unrecorded():
            stack.close()


def _start(command: Sequence[str | Path], environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    exit_if_ending()
    run_limit.raise_if_reached()
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    except OSError as error:
        raise CheckFailedError(f"cannot run {command[0]}: {error.strerror}") from None


def _wait_for(child: "subprocess.Popen[bytes]", name: str, seconds: float) -> tuple[bytes, bytes]:
    """Poll the child in place of setting rlimits, which do not work with the way that Go reserves memory."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            stdout, stderr = child.communicate(timeout=min(_WATCH_SECONDS, seconds))
        except subprocess.TimeoutExpired as so_far:
            stdout, stderr = so_far.stdout or b"", so_far.stderr or b""
        exit_if_ending()
        if len(stdout) + len(stderr) > OUTPUT_LIMIT:
            raise CheckFailedError(f"{name} printed more than {OUTPUT_LIMIT >> 20} MiB")
        if child.returncode is not None:
            if child.returncode == 2 and any(words in stderr for words in _OUT_OF_MEMORY):
                raise CheckFailedError(f"{name} asked for more memory than there is")
            if child.returncode < 0:
                raise CheckFailedError(f"{name} was killed by signal {-child.returncode}", "run it again")
            return stdout, stderr
        if _resident_bytes(child.pid) > MEMORY_LIMIT:
            raise CheckFailedError(f"{name} took more than {MEMORY_LIMIT >> 20} MiB of memory")
        run_limit.raise_if_reached()
        if time.monotonic() > deadline:
            raise TimeLimitError(f"{name} did not finish within {seconds:g} s")


def _resident_bytes(pid: int) -> int:
    """Zero where the system does not tell, as on macOS."""
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0


@contextmanager
def cpu_limit(seconds: float) -> Iterator[Callable[[], None]]:
    """Raises `TimeLimitError`. The main thread is interrupted; other threads must call the yielded function."""
    error, deadline = TimeLimitError(f"it takes more than {seconds:g} s"), time.thread_time() + seconds

    def expire(*_: object) -> None:
        reads.untracked(str(error))
        raise error

    def check() -> None:
        if time.thread_time() > deadline:
            expire()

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
