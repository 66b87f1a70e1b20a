"""Reading files that a stranger may have named or written."""

import os
from pathlib import Path

from chartlint.documents.limits import MAX_CHARACTERS


def inside(path: Path, boundary: Path) -> Path | None:
    """Its real path, unless that leaves `boundary`. `.git` counts as outside: a CI job keeps its token there."""
    if "\0" in str(path):
        return None
    real = Path(os.path.realpath(path))
    is_inside = real.is_relative_to(boundary) and ".git" not in map(str.lower, real.parts[len(boundary.parts) :])
    return real if is_inside else None


def read_bounded(path: Path) -> bytes:
    """Of a file that is too long, only as much as it takes for the reader to refuse it."""
    with path.open("rb") as file:
        start = file.read(2**16)  # to ask for the most at once would reserve that much for every file
        return start + file.read(MAX_CHARACTERS + 1 - len(start)) if len(start) == 2**16 else start
