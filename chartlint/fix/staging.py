"""Temporary files for new content, which a rename then moves into place."""

import errno
import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The shell's input closes when this process ends, even by SIGKILL, and the shell then removes the files.
_REMOVE_AT_EXIT = 'read _; rm -f -- "$@"'


@contextmanager
def temporary_counterparts(files: list[Path]) -> Iterator[list[Path]]:
    """A temporary path for each file, on the same mount and if possible outside the work tree. Removed at exit."""
    names = [_directory_for(file) / f".chartlint-{secrets.token_hex(8)}" for file in files]
    command: list[str | Path] = ["/bin/sh", "-c", _REMOVE_AT_EXIT, "sh", *names]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env={"PATH": os.defpath}, start_new_session=True):
        yield names


def _directory_for(file: Path) -> Path:
    candidates = [*(parent / ".git" for parent in file.parents), Path(tempfile.gettempdir())]
    return next((directory for directory in candidates if _can_rename(directory, file)), file.parent)


def _can_rename(directory: Path, file: Path) -> bool:
    if not (directory.is_dir() and os.access(directory, os.W_OK) and directory.stat().st_dev == file.stat().st_dev):
        return False
    # A rename also fails between two bind mounts of one device. Linux reports that before a missing source.
    absent = f".chartlint-{secrets.token_hex(8)}"
    try:
        (directory / absent).rename(file.with_name(absent))
    except OSError as error:
        return error.errno == errno.ENOENT
    return True
