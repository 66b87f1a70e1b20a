"""The files and directories of the repository that a script, a document or source code names."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile

from chartlint.workspace.deployed.listing import Listing

_EXPRESSION = re.compile(r"\$?\{\{[^{}\n]*\}\}|\$\{[^{}\n]*\}|\$\([^()\n]*\)|\$\w+|%[sv]|\{\w*\}")
_TOKEN = re.compile(r"[\w.*/@+~-]+")
# A word with no slash and no dot may be a namespace or a release. It is a path only after one of these.
_MARKED_WORD = re.compile(r"""(?:["'`]|[:=] |- |-[fk] |--(?:filename|kustomize|path)[= ]|(?:build|cd) )([\w-]+)""")
_MOST_PARTS = 32


def paths_in(text: str, bases: Sequence[str], listing: Listing) -> Iterator[str]:
    """Each path is looked up from the first of `bases` that has it."""
    text = _EXPRESSION.sub("*", text)
    marked = set(_MARKED_WORD.findall(text))
    for token in set(_TOKEN.findall(text)):
        path = next(_resolved(token, bases, listing), None)
        if path and ("/" in token or "." in token or token in marked or path in listing.charts):
            yield path


def _resolved(token: str, bases: Sequence[str], listing: Listing) -> Iterator[str]:
    parts = [part for part in token.split("/") if part][:_MOST_PARTS]
    if token.startswith("//") or "github.com" in parts:  # a URL ends in a path from the root
        candidates = ["/".join(parts[start:]) for start in range(1, len(parts))]
    else:
        # A leading variable is some parent directory. A later one matches anything in the directory before it.
        literal = "/".join(takewhile(lambda part: "*" not in part, dropwhile(lambda part: "*" in part, parts)))
        candidates = [posixpath.normpath(f"{base}/{literal}") for base in bases if literal]
    return filter(listing.exists, candidates)
