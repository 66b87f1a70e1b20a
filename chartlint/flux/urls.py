"""Compares the URLs of Git repositories."""

import re
from functools import lru_cache

_PARTS = re.compile(r"(?:\w[\w+]*://)?(?:[^/@]*@)?(?P<host>[^/:]*)(?::\d+(?=/))?[:/]*(?P<path>.*?)(?:\.git)?/*", re.S)


@lru_cache(maxsize=256)
def repository_of(url: str) -> str:
    """`ssh://git@host:22/a/b.git`, `git@host:a/b` and `https://host/a/b/` all give `host/a/b`."""
    parts = _PARTS.fullmatch(url.strip().lower())
    return f"{parts['host'].removeprefix('ssh.')}/{parts['path']}" if parts and parts["host"] else ""
