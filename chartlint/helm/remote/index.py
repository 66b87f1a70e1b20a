"""Reading one chart's entries from an index.yaml, which may hold tens of megabytes about other charts."""

import contextlib
import json
import re
from typing import Any

from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError
from chartlint.model.data import as_text, dig, list_at, text_at

Listing = dict[str, list[str]]  # the URL and the digest of each version

_ENTRIES = re.compile(r"(?:\A|\n)entries:[ \r]*(?=\n( +)\w)")


def listing_in(index: str, name: str) -> Listing | None:
    """None if the text is not an index."""
    entries = _section(index, name) or _all_entries(index)
    if not isinstance(entries, dict):
        return None
    listing: Listing = {}
    # Of versions that differ only in build metadata, Flux takes the one created last.
    for entry in sorted(list_at(entries, name), key=lambda entry: text_at(entry, "created"), reverse=True):
        if url := text_at(entry, "urls", 0):
            listing.setdefault(as_text(dig(entry, "version")), [url, text_at(entry, "digest")])
    return listing


def _section(index: str, name: str) -> Any:
    """Parses only the chart's own lines, if the index is laid out as programs write it."""
    if not (entries := _ENTRIES.search(index)):
        return None
    line = f"\n{entries[1]}"
    if not (key := re.compile(rf"""{line}["']?{re.escape(name)}["']? *:""").search(index, entries.end())):
        return {name: []}
    start = key.start()
    if re.compile(r"\n[^\s#]").search(index, entries.end(), start):
        return None
    following = re.compile(rf"{line}[^\s#-]|\n[^\s#]").search(index, start + 1)
    with contextlib.suppress(YamlError):  # such as an alias of an anchor elsewhere
        section = read_one(index[start : following.start() if following else None]).value
        return section if list_at(section, name) else None
    return None


def _all_entries(index: str) -> Any:
    try:
        document = json.loads(index)
    except (ValueError, RecursionError):
        try:
            document = read_one(index).value
        except YamlError:
            return None
    return (dig(document, "entries") or {}) if dig(document, "apiVersion") else None
