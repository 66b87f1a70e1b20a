"""The `rules/` directory, which ships inside the package: a page for each rule, and the fact tables."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any


def catalog_directory() -> Path:
    # Importing importlib.resources takes longer than loading a table.
    return Path(next(iter(import_module("chartlint.catalog").__path__)))


def rule_ids() -> list[str]:
    return sorted(f"{page.parent.name}/{page.stem}" for page in catalog_directory().glob("*/*.md"))


def read_facts(name: str) -> Any:
    return json.loads((catalog_directory() / "facts" / name).read_bytes())
