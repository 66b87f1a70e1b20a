"""The URLs of repositories: which are the same, and which are retired."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from urllib.parse import urlsplit

from chartlint.model.catalog import read_facts

_PARTS = re.compile(r"(?:\w[\w+]*://)?(?:[^/@]*@)?(?P<host>[^/:]*)(?::\d+(?=/))?[:/]*(?P<path>.*?)(?:\.git)?/*", re.S)


@lru_cache(maxsize=256)
def repository_of(url: str) -> str:
    """`ssh://git@host:22/a/b.git`, `git@host:a/b` and `https://host/a/b/` all give `host/a/b`."""
    parts = _PARTS.fullmatch(url.strip().lower())
    return f"{parts['host'].removeprefix('ssh.')}/{parts['path']}" if parts and parts["host"] else ""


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
