"""Repeats the output of the same command if nothing that it read has changed. No rule is imported for that."""

import contextlib
import io
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chartlint.system import reads
from chartlint.system.cache import PickleCache, own_files
from chartlint.system.record import Record


@dataclass
class _Output:
    writes: list[tuple[int | Path, bytes]] = field(default_factory=list)  # to a descriptor or a file, in order
    code: int = 0
    may_be_kept: bool = False


_output = _Output()


def run(command: Callable[[], int]) -> int:
    """Returns the exit code. If only some files were edited, `command` gets the results that still hold."""
    arguments = sys.argv[1:]
    # The hook is left out: it runs on a change, and with a base, so it would record and never reuse.
    if arguments[:1] != ["check"] or "--no-cache" in arguments or not (sys.stdout and sys.stderr):
        return command()
    cache = PickleCache.of_user()
    key, record = cache.key(["run", _invocation()]), Record()
    if entry := cache.get(key):
        earlier, output = entry
        if edited := earlier.edited_files():
            record = earlier.after(edited)
        elif edited is not None:
            return _repeat(output)
    sys.stdout, sys.stderr = (_copied(stream) for stream in (sys.stdout, sys.stderr))
    reads.start(record)
    try:
        _output.code = command()
    finally:
        reads.current = None
    if _output.may_be_kept and _output.code in (0, 1) and not record.untracked:
        cache.put(key, (record, _output))
    return _output.code


def keep() -> None:
    """The command has changed nothing, and has written only to its two streams and with `write_file`."""
    _output.may_be_kept = True


def write_file(file: Path, data: bytes) -> None:
    _output.writes.append((file, data))
    with reads.unrecorded():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


def _invocation() -> str:
    """Installing a package changes the time of its directory."""
    here = os.getcwd()
    libraries = (path for path in sys.path if path != here and os.path.exists(path))
    code = [(path, os.stat(path).st_ctime_ns) for path in (*libraries, *own_files())]
    streams = [(stream.isatty(), stream.encoding) for stream in (sys.stdout, sys.stderr)]
    return repr([sys.argv[1:], here, streams, sys.getfilesystemencoding(), sys.version, code])


def _repeat(output: _Output) -> int:
    for destination, data in output.writes:
        if isinstance(destination, Path):
            write_file(destination, data)
            continue
        with contextlib.suppress(BrokenPipeError):  # as after `head`; the verdict stays
            while data:
                data = data[os.write(destination, data) :]
    return output.code


def _copied(stream: Any) -> io.TextIOWrapper:
    return io.TextIOWrapper(_Copying(stream.buffer), stream.encoding, stream.errors, None, True, write_through=True)


class _Copying(io.BufferedWriter):
    """Adds what is written to the run's output."""

    def __init__(self, stream: io.BufferedWriter) -> None:
        super().__init__(io.FileIO(stream.fileno(), "w", closefd=False))

    def write(self, data: Any) -> int:
        _output.writes.append((self.fileno(), bytes(data)))
        return super().write(data)
