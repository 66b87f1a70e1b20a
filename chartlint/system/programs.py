"""Finds the programs that render: the user's own first, then chartlint's pinned builds."""

import os
import shutil
from pathlib import Path

from chartlint.model.errors import ChartlintError
from chartlint.system.folders import data_folder


def find(name: str) -> Path:
    """The absolute path of `helm` or `kustomize`."""
    if own := on_path(name):
        return own
    link = pinned_link(name)
    if os.access(link, os.X_OK):
        return link.resolve()
    raise ChartlintError(f"{name} is not on PATH; run `chartlint tools install` to get a pinned build")


def on_path(name: str) -> Path | None:
    # A relative entry would let the repository being checked supply the program.
    folders = [entry for entry in os.get_exec_path() if Path(entry).is_absolute()]
    found = shutil.which(name, path=os.pathsep.join(folders))
    # Not resolved: a version manager's shim is a link that goes by the name it is called with.
    return Path(found) if found else None


def pinned_link(name: str) -> Path:
    """The link that `chartlint tools install` points at the build that it installed last."""
    return data_folder() / "bin" / name
