"""Whether there is a config at all. A run without one loads nothing more."""

import os
from collections.abc import Collection
from pathlib import Path

from chartlint.config.config import Config
from chartlint.model.errors import ChartlintError

NAMES = (".chartlint.yaml", ".chartlint.yml")
BASELINE_NAME = ".chartlint-baseline.json"


def config_of(root: Path, rules: Collection[str], named: Path | None = None) -> Config:
    found = [named] if named else sorted(path for path in root.glob(".*") if path.name.lower() in NAMES)
    if not found:
        return Config()
    if found[1:]:
        raise ChartlintError(f"both {' and '.join(map(os.path.relpath, found))} exist; keep one")
    from chartlint.config.load import load

    return load(found[0], rules, root)
