"""Reads files whose names or contents are untrusted."""

import contextlib
import os
from functools import lru_cache
from pathlib import Path

from chartlint.documents.limits import MAX_CHARACTERS


def inside(path: Path, boundary: Path) -> Path | None:
    """Its real path, unless that leaves `boundary`. `.git` counts as outside: a CI job keeps its token there."""
    if "\0" in str(path):
        return None
    # Compare strings, not `Path` objects, for speed: this runs for every file.
    real, top = real_path(str(path)), str(boundary).rstrip("/")
    is_inside = f"{real}/".startswith(f"{top}/") and "/.git/" not in f"{real[len(top) :].lower()}/"
    return (path if real == str(path) else Path(real)) if is_inside else None


def real_path(path: str) -> str:
    """As `os.path.realpath`. Most files share their directory, so that is resolved only once."""
    directory, _, name = path.rpartition("/")
    if directory.startswith("/") and name not in ("", ".", "..") and not os.path.islink(path):  # noqa: PTH114
        with contextlib.suppress(OSError):
            return f"{_real_directory(directory)}/{name}"
    return os.path.realpath(path)


@lru_cache(maxsize=4096)
def _real_directory(directory: str) -> str:
    return os.path.realpath(directory, strict=True).rstrip("/")


def read_bounded(path: Path) -> bytes:
    """Read a file. If it is too long, read only enough for the parser to reject it."""
    with open(path, "rb") as file:  # noqa: PTH123 - faster, and called for every file
        start = file.read(2**16)  # a read of the maximum size would allocate that much for every file
        return start + file.read(MAX_CHARACTERS + 1 - len(start)) if len(start) == 2**16 else start
