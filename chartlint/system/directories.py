"""Where chartlint keeps its own files. Nothing here creates a directory."""

import os
import sys
from pathlib import Path

from chartlint.model.errors import ChartlintError


def cache_directory() -> Path:
    return _user_directory("XDG_CACHE_HOME", linux=".cache", macos="Library/Caches")


def data_directory() -> Path:
    return _user_directory("XDG_DATA_HOME", linux=".local/share", macos="Library/Application Support")


def path_in(variable: str) -> Path | None:
    """A relative path is ignored. It would let the checked repository supply settings, or receive cached files."""
    path = Path(os.environ.get(variable, ""))
    return path if path.is_absolute() else None


def _user_directory(variable: str, *, linux: str, macos: str) -> Path:
    if chosen := path_in(variable):
        return chosen / "chartlint"
    try:
        home = Path.home()
    except RuntimeError as error:
        raise ChartlintError(f"this user has no home directory; set {variable} to an absolute path") from error
    return home / (macos if sys.platform == "darwin" else linux) / "chartlint"
