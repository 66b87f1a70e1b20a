"""Where a value was last set."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.documents.source import Source
from chartlint.helm.chart import Keys
from chartlint.helm.request import Request
from chartlint.model.data import KeyPath, dotted


@dataclass(frozen=True)
class Setting:
    keys: Keys  # of the chart whose values.yaml this is; none for the user's files
    source: Source
    document: int
    path: KeyPath  # within that document


def setting_of(request: Request, path: KeyPath) -> Setting | None:
    """The file of the highest rank that has `path`, else the one that has the longest part of it."""
    for length in range(len(path), 0, -1):
        for keys, source in _layers(request):
            for inner in _spellings(path[:length], keys):
                for index in reversed(range(len(source.documents))):
                    if source.documents[index].position(inner):
                        return Setting(keys, source, index, inner)
    return None


def is_set_by_flag(request: Request, path: KeyPath) -> bool:
    assigned = (key for text in request.sets for key in re.findall(r"(?:^|(?<!\\),)([^=,]+)=", text))
    spelt = dotted(path)
    return any(re.match(rf"{re.escape(spelt)}($|[.\[])", key.replace("\\", "")) for key in assigned)


def _layers(request: Request) -> Iterator[tuple[Keys, Source]]:
    yield from (((), source) for source in reversed(request.values))
    charts = sorted(request.chart.tree(), key=lambda each: len(each[0]))
    yield from ((keys, chart.source("values.yaml")) for keys, chart in charts)


def _spellings(path: KeyPath, keys: Keys) -> Iterator[KeyPath]:
    """How the values file of the chart at `keys` would write `path`. A parent's globals flow down, and win."""
    if path[: len(keys)] != keys or len(path) == len(keys):
        return
    inner = path[len(keys) :]
    if "global" in inner[1:]:
        yield inner[inner.index("global") :]
    yield inner
