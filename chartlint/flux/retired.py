"""Chart repositories that no longer answer."""

import json
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Retired:
    address: str  # host and path
    sure: bool  # Helm itself refuses it; otherwise it is only reported gone
    successor: str  # a URL, or empty


def retired(url: str) -> Retired | None:
    """The retired repository that `url` is, or lies within."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    address = f"{(parts.hostname or '').rstrip('.')}{parts.path}/"
    return next((each for each in all_retired() if address.startswith(f"{each.address}/")), None)


@cache
def all_retired() -> tuple[Retired, ...]:
    catalog = Path(next(iter(import_module("chartlint.catalog").__path__)))
    table = json.loads((catalog / "facts" / "retired-repositories.json").read_bytes())
    return tuple(Retired(**entry) for entry in table["repositories"])
