"""Where chartlint keeps its own files. Nothing here creates a directory."""

import os
import sys
from pathlib import Path

from chartlint.model.errors import ChartlintError


def cache_directory() -> Path:
    return _user_directory("XDG_CACHE_HOME", linux=".cache", macos="Library/Caches")


def data_directory() -> Path:
    return _user_directory("XDG_DATA_HOME", linux=".local/share", macos="Library/Application Support")


def _user_directory(variable: str, *, linux: str, macos: str) -> Path:
    # A relative value would put our files inside whichever repository is being checked.
    chosen = Path(os.environ.get(variable, ""))
    if chosen.is_absolute():
        return chosen / "chartlint"
    try:
        home = Path.home()
    except RuntimeError as error:
        raise ChartlintError(f"this user has no home folder; set {variable} to an absolute path") from error
    return home / (macos if sys.platform == "darwin" else linux) / "chartlint"
