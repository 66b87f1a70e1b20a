"""Reading files that a stranger may have named or written."""

import os
from pathlib import Path

from chartlint.documents.limits import MAX_CHARACTERS


def inside(path: Path, boundary: Path) -> Path | None:
    """Its real path, unless that leaves `boundary`. `.git` counts as outside: a CI job keeps its token there."""
    if "\0" in str(path):
        return None
    # On strings, as it is asked of every file.
    real, top = os.path.realpath(path), str(boundary).rstrip("/")
    is_inside = f"{real}/".startswith(f"{top}/") and "/.git/" not in f"{real[len(top) :].lower()}/"
    return (path if real == str(path) else Path(real)) if is_inside else None


def read_bounded(path: Path) -> bytes:
    """Of a file that is too long, only as much as it takes for the reader to refuse it."""
    with path.open("rb") as file:
        start = file.read(2**16)  # to ask for the most at once would reserve that much for every file
        return start + file.read(MAX_CHARACTERS + 1 - len(start)) if len(start) == 2**16 else start
