"""Computes the new content of fixed files, shows it as a diff, and writes it."""

import codecs
import contextlib
import errno
import os
import secrets
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from functools import partial
from pathlib import Path

from chartlint.documents.text import decode
from chartlint.fix.replacements import lines_of
from chartlint.model.errors import ChartlintError
from chartlint.model.fix import Replacement
from chartlint.system.signals import signals_delayed

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_NO_LINE_BREAK = "\n\\ No newline at end of file\n"
# The shell's input closes when this process ends, even by SIGKILL, and the shell then removes the files.
_REMOVE_AT_EXIT = 'read _; rm -f -- "$@"'


@dataclass(frozen=True)
class Changed:
    before: bytes
    after: bytes


def replaced(data: bytes, replacements: Iterable[Replacement]) -> bytes:
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    text = decode(data)
    for replacement in sorted(set(replacements), reverse=True):
        text = text[: replacement.start] + replacement.text + text[replacement.end :]
    return mark + text.encode(_MARKS.get(mark, "utf-8"))


def diff(changes: Mapping[str, Changed]) -> str:
    """A unified diff that `git apply` accepts, except for files in UTF-16."""

    def lines(data: bytes) -> list[str]:
        bom = "\ufeff" if data.startswith(codecs.BOM_UTF8) else ""
        return lines_of(bom + decode(data))

    return "".join(
        line if line.endswith("\n") else line + _NO_LINE_BREAK
        for file, changed in sorted(changes.items())
        for line in unified_diff(lines(changed.before), lines(changed.after), f"a/{file}", f"b/{file}")
    )


def write(root: Path, changes: Mapping[str, Changed]) -> None:
    """Writes all files or none, because an object and its patches must change together. Each write is atomic."""
    paths = [root / file for file in changes]
    with temporary_counterparts(paths) as temporaries:
        for path, temporary, changed in zip(paths, temporaries, changes.values(), strict=True):
            _create_like(path, temporary, changed.after)
        for file, changed in changes.items():
            if (root / file).is_symlink() or (root / file).read_bytes() != changed.before:
                raise ChartlintError(f"{file} changed while it was being checked, so nothing was fixed; run it again")
        with signals_delayed():
            for path, temporary in zip(paths, temporaries, strict=True):
                temporary.replace(path)


def _create_like(original: Path, path: Path, content: bytes) -> None:
    """Creates a private file, then gives it the owner and mode of the original."""
    with open(path, "xb", opener=partial(os.open, mode=0o600)) as stream:
        stream.write(content)
        status = original.stat()
        with contextlib.suppress(PermissionError):
            os.fchown(stream.fileno(), status.st_uid, status.st_gid)
        os.fchmod(stream.fileno(), stat.S_IMODE(status.st_mode))
        stream.flush()
        os.fsync(stream.fileno())


@contextlib.contextmanager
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
