"""The globs in Argo CD's objects."""

import re
from functools import lru_cache
from typing import Any

_TOKEN = re.compile(r"\*\*/|\*\*|\[[!^]?[^\]]+\]|\\.|.", re.S)


def is_glob(pattern: str) -> bool:
    return bool(re.search(r"[*?\[]", pattern))


def matches(pattern: str, text: str) -> bool:
    """`*` matches any text."""
    return _matches(pattern, text, is_path=False)


def matches_path(pattern: str, path: str) -> bool:
    """`*` stays within one name, and `**` does not."""
    return _matches(pattern, path, is_path=True)


def _matches(pattern: str, text: str, *, is_path: bool) -> bool:
    compiled = _compiled(pattern, is_path)
    return bool(compiled and compiled.fullmatch(text.encode(errors="replace")))


@lru_cache(maxsize=1024)
def _compiled(pattern: str, is_path: bool) -> Any:
    """None for an invalid pattern, which matches nothing. RE2 takes linear time with any number of stars."""
    import re2  # imported late, for a faster start

    one = "[^/]" if is_path else "."
    wildcards = {"**/": "(?:.*/)?" if is_path else ".*/", "**": ".*", "*": f"{one}*", "?": one}
    parts, depth = [], 0
    for token in _TOKEN.findall(pattern):
        if token == "{" or (depth and token in ",}"):
            depth += {"{": 1, ",": 0, "}": -1}[token]
            parts.append({"{": "(?:", ",": "|", "}": ")"}[token])
        elif token.startswith("[") and len(token) > 1:
            parts.append(token.replace("[!", "[^", 1))
        else:
            parts.append(wildcards.get(token) or re2.escape(token[-1]))
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile("".join(parts).encode(errors="replace"), options)
    except re2.error:
        return None
