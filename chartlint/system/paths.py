"""Reads files whose names or contents are untrusted."""

import os
from pathlib import Path

from chartlint.documents.limits import MAX_CHARACTERS


def inside(path: Path, boundary: Path) -> Path | None:
    """Its real path, unless that leaves `boundary`. `.git` counts as outside: a CI job keeps its token there."""
    if "\0" in str(path):
        return None
    # Compare strings, not `Path` objects, for speed: this runs for every file.
    real, top = os.path.realpath(path), str(boundary).rstrip("/")
    is_inside = f"{real}/".startswith(f"{top}/") and "/.git/" not in f"{real[len(top) :].lower()}/"
    return (path if real == str(path) else Path(real)) if is_inside else None


def read_bounded(path: Path) -> bytes:
    """Read a file. If it is too long, read only enough for the parser to reject it."""
    with path.open("rb") as file:
        start = file.read(2**16)  # a read of the maximum size would allocate that much for every file
        return start + file.read(MAX_CHARACTERS + 1 - len(start)) if len(start) == 2**16 else start
