"""Chart repositories that no longer answer."""

from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from chartlint.model.catalog import read_facts


@dataclass(frozen=True)
class RetiredRepository:
    address: str  # host and path
    sure: bool  # Helm itself rejects it; otherwise it is only reported as gone
    successor: str  # a URL, or empty


def retired(url: str) -> RetiredRepository | None:
    """The retired repository that `url` is, or lies within."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    address = f"{(parts.hostname or '').rstrip('.')}{parts.path}/"
    return next((repository for repository in all_retired() if address.startswith(f"{repository.address}/")), None)


@cache
def all_retired() -> tuple[RetiredRepository, ...]:
    table = read_facts("retired-repositories.json")
    return tuple(RetiredRepository(**entry) for entry in table["repositories"])
