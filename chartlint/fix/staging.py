"""Where the new content of a file waits until a rename puts it in place."""

import errno
import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its input closes when this process ends, even by SIGKILL.
_REMOVE_AT_EXIT = 'read _; rm -f -- "$@"'


@contextmanager
def temporary_counterparts(files: list[Path]) -> Iterator[list[Path]]:
    """A free name for each file, on its mount and if possible outside the work tree. None outlasts this process."""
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
    # Two bind mounts of one device take no rename either. Linux says so before it looks for the source.
    absent = f".chartlint-{secrets.token_hex(8)}"
    try:
        (directory / absent).rename(file.with_name(absent))
    except OSError as error:
        return error.errno == errno.ENOENT
    return True
