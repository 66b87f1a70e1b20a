"""Finds the programs that render: the user's own first, then chartlint's pinned builds."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from chartlint.model.errors import ChartlintError
from chartlint.system import process, reads
from chartlint.system.cache import Cache
from chartlint.system.directories import data_directory

_LARGEST_SHIM = 2**20  # of a script; a binary shim is recognized by its different name
_FOR_SHIMS = re.compile(r"PATH|HOME|XDG_\w+|(ASDF|MISE|AQUA|PROTO)_\w+")


def find(name: str) -> Path:
    """The absolute path of `helm` or `kustomize`."""
    if own := on_path(name):
        return own
    link = pinned_link(name)
    if os.access(link, os.X_OK):
        return link.resolve()
    raise ChartlintError(f"{name} is not on PATH; run `chartlint tools install` to get a pinned build")


@reads.question
def version_of(path: Path, arguments: Sequence[str], variables: Mapping[str, str], cache: Cache) -> str:
    """The program's version output. It is cached, because starting the program takes as long as a small render."""
    identity = _identity(path)
    key = cache.key(["version", identity])
    if identity and isinstance(known := cache.get(key), str):
        return known
    outcome = run(path, arguments, variables, 30)
    printed = outcome.stdout.decode(errors="replace").strip()
    if identity and outcome.succeeded:
        cache.put(key, printed)
    return printed or outcome.stderr.strip()


def run(
    path: Path, arguments: Sequence[str | Path], variables: Mapping[str, str], seconds: float
) -> process.ProcessResult:
    """Runs a program that reads only private files, so that its output depends on those and on `version_of` alone.

    The only user variables that it gets are those that a version manager's shim needs.
    """
    with reads.unrecorded():
        for_shims = {name: value for name, value in os.environ.items() if _FOR_SHIMS.fullmatch(name)}
        return process.run([path, *arguments], {**for_shims, **variables}, seconds)


def _identity(path: Path) -> str:
    """Empty for a version manager's shim: it stays the same when the program behind it changes."""
    real = path.resolve()
    status = real.stat()
    is_itself = real.name == path.name and status.st_size > _LARGEST_SHIM
    return f"{real} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if is_itself else ""


def on_path(name: str) -> Path | None:
    # A relative entry would let the repository being checked supply the program.
    directories = [entry for entry in os.get_exec_path() if Path(entry).is_absolute()]
    found = shutil.which(name, path=os.pathsep.join(directories))
    # Not resolved: a version manager's shim is a link that goes by the name it is called with.
    return Path(found) if found else None


def pinned_link(name: str) -> Path:
    """The link that `chartlint tools install` points at the build that it installed last."""
    return data_directory() / "bin" / name
