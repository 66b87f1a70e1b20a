"""Where a value was last set."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.helm.chart import Keys
from chartlint.helm.request import RenderRequest
from chartlint.helm.values import Layer, layers_in
from chartlint.model.data import KeyPath, dotted, has


@dataclass(frozen=True)
class ValueSource:
    keys: Keys  # of the chart whose values.yaml this is; none for what the user gave
    layer: Layer
    path: KeyPath  # within that layer


class ValueSources:
    def __init__(self, request: RenderRequest) -> None:
        self._request = request
        self._own: dict[Keys, list[Layer]] = {}

    def of(self, path: KeyPath) -> ValueSource | None:
        """The layer of the highest rank that has `path`, else the one that has the longest part of it."""
        for length in range(len(path), 0, -1):
            for keys, layer in self._ranked():
                for inner in _spellings(path[:length], keys):
                    if has(layer.data, inner):
                        return ValueSource(keys, layer, inner)
        return None

    def is_set_by_flag(self, path: KeyPath) -> bool:
        assigned = (key for text in self._request.sets for key in re.findall(r"(?:^|(?<!\\),)([^=,]+)=", text))
        return any(re.match(rf"{re.escape(dotted(path))}($|[.\[])", key.replace("\\", "")) for key in assigned)

    def _ranked(self) -> Iterator[tuple[Keys, Layer]]:
        yield from (((), layer) for layer in reversed(self._request.layers))
        for keys, chart in sorted(self._request.chart.tree(), key=lambda entry: len(entry[0])):
            if keys not in self._own:
                self._own[keys] = layers_in(chart.source("values.yaml"))
            yield from ((keys, layer) for layer in reversed(self._own[keys]))


def _spellings(path: KeyPath, keys: Keys) -> Iterator[KeyPath]:
    """How the values file of the chart at `keys` would write `path`. A parent's globals flow down, and win."""
    if path[: len(keys)] != keys or len(path) == len(keys):
        return
    inner = path[len(keys) :]
    if "global" in inner[1:]:
        yield inner[inner.index("global") :]
    yield inner
