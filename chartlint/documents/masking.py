"""Masks secrets in a line by the lines around it. It reads plain text, because templates do not parse as YAML."""

import re
from collections.abc import Iterator
from itertools import takewhile

from chartlint.model.secrets import conceal, is_secret_flag, is_secret_key, is_secret_path

_SECRET_KIND = re.compile(r"""^kind:[ \t]*["']?Secret\b""", re.M)
_ENTRY = re.compile(r"""(?P<indent>(?: |- )*+)["']?(?P<key>[\w./-]+)["']?:(?=\s|$)[ \t]*(?P<value>.*)""")


def concealed_line(text: str, start: int, line: str, column: int | None) -> str:
    """`line`, which is at `start` in `text`, without its secrets. The text from `column` on is always masked."""
    entry = _ENTRY.match(line)
    # A list item may stand at its key's own indentation.
    indent = len(entry["indent"]) if entry else len(line) - len(line.lstrip(" -"))
    parents = list(_parents(text, start, indent))[::-1]
    keys = [_key_of(text, offset, parent) for offset, parent in parents]
    is_in_block = any(
        parent["value"][:1] in ("|", ">") and is_secret_key(key) for (_, parent), key in zip(parents, keys, strict=True)
    )
    is_in_secret = keys[:1] in (["data"], ["stringData"]) and _is_in_a_secret(text, start)
    columns = [] if column is None else [column]
    if is_in_block or (is_in_secret and not (entry and len(keys) == 1)):
        columns.append(0)
    elif entry and (is_in_secret or (entry["key"] == "value" and is_secret_key(_key_of(text, start, entry)))):
        columns.append(entry.start("value"))
    elif not entry and (_follows_secret_flag(text, start) or (keys[-1:] != ["data"] and is_secret_path(tuple(keys)))):
        columns.append(indent)
    return conceal(line, min(columns, default=None), keys)


def _parents(text: str, start: int, indent: int) -> Iterator[tuple[int, re.Match[str]]]:
    """The entries above a line that are indented less, each with its offset, the innermost first."""
    for offset, line in _lines_above(text, start):
        if not indent or line.startswith("---"):
            return
        if (entry := _ENTRY.match(line)) and len(entry["indent"]) < indent:
            indent = len(entry["indent"])
            yield offset, entry


def _key_of(text: str, start: int, entry: re.Match[str]) -> str:
    """The entry's key. For the `value` of an environment variable, the `name` beside it."""
    if entry["key"] != "value":
        return entry["key"]
    names = (sibling["value"] for sibling in _siblings(text, start, entry) if sibling["key"] == "name")
    return next(names, "value").partition(" #")[0].strip("\"' \r")


def _siblings(text: str, start: int, entry: re.Match[str]) -> Iterator[re.Match[str]]:
    """The other entries of the same map or list item."""
    indent = len(entry["indent"])
    if "-" not in entry["indent"]:  # the first entry of a list item has no siblings above it
        for _, line in _lines_above(text, start):
            if (other := _ENTRY.match(line)) and len(other["indent"]) <= indent:
                if len(other["indent"]) == indent:
                    yield other
                if len(other["indent"]) < indent or "-" in other["indent"]:
                    break
    below = filter(None, map(_ENTRY.match, text[start:].split("\n")[1:]))
    in_item = takewhile(lambda other: len(other["indent"].partition("-")[0]) >= indent, below)
    yield from (other for other in in_item if len(other["indent"]) == indent)


def _follows_secret_flag(text: str, start: int) -> bool:
    _, above = next(_lines_above(text, start), (0, ""))
    return is_secret_flag(above.strip().removeprefix("- ").strip("\"', \\"))


def _is_in_a_secret(text: str, offset: int) -> bool:
    start, end = text.rfind("\n---", 0, offset) + 1, text.find("\n---", offset)
    return bool(_SECRET_KIND.search(text, start, len(text) if end < 0 else end))


def _lines_above(text: str, start: int) -> Iterator[tuple[int, str]]:
    while start:
        end, start = start - 1, text.rfind("\n", 0, start - 1) + 1
        yield start, text[start:end]
