"""Go's regular expressions, matched with RE2, whose syntax Go uses.

Python's `re` backtracks, so it can run for years on a pattern that is harmless in Go, such as `^([a-z]+-?)*$`.
"""

from functools import lru_cache
from typing import Any

# RE2 cannot be interrupted. At worst, it runs each instruction of the pattern on each character of the text.
_MAX_STEPS = 10**9


@lru_cache(maxsize=4096)
def matches(pattern: str, text: str) -> bool | None:
    """Whether the pattern matches anywhere in the text. None if the pattern is invalid, or could take too long."""
    compiled = _compile(pattern)
    if compiled is None or compiled.programsize * len(text) > _MAX_STEPS:
        return None
    return compiled.search(text.encode(errors="replace")) is not None


def find_all(pattern: str, text: str) -> list[str] | None:
    """Each match. None as for `matches`, and if a match is empty, which Go skips in a way of its own."""
    if matches(pattern, text) is None:
        return None
    found = [match[0].decode(errors="replace") for match in _compile(pattern).finditer(text.encode(errors="replace"))]
    return found if all(found) else None


@lru_cache(maxsize=512)
def _compile(pattern: str) -> Any:
    import re2  # imported late, to keep start-up quick

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(pattern.encode(errors="replace"), options)
    except re2.error:
        return None
