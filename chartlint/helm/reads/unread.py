"""The values that are given to a chart and that it never reads."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from chartlint.helm.chart import Chart
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.reads.analysis import templates_in, usage_of
from chartlint.helm.reads.lookups import Lookups, looked_up_keys, lookups_in
from chartlint.helm.reads.shapes import Readers, Usage
from chartlint.helm.reads.suggestions import Suggester
from chartlint.helm.request import RenderRequest
from chartlint.model.data import KeyPath, children, dig, has
from chartlint.model.release import UnreadValue
from chartlint.model.unknown import is_unknown
from chartlint.model.values import merged
from chartlint.system.cache import Cache

_REQUIRED = re.compile(r'"required"\s*:\s*\[([^\]]*)\]')


def unread_values(chart: Chart, given: Mapping[str, Any], cache: Cache) -> list[UnreadValue]:
    """The shallowest keys of `given` that no template can reach, whatever is switched on.

    Then those that a template reaches only if it computes their name, which are marked `is_looked_up`.
    """
    if not given:
        return []
    try:
        own = [(keys, member.read("values.yaml")) for keys, member in chart.tree()]
    except (InvalidChartError, CannotRenderError):
        return []  # the chart does not load, which is reported by itself
    values = dict(given)
    texts = sorted(set(templates_in([values, *(data for _, data in own)])))
    readers = Readers((_cached_usage(chart, texts, cache),))
    defaults = merged(*(_nested(keys, data) for keys, data in reversed(own)))
    search = _Search(values, defaults, _required_keys(chart), Suggester(readers, defaults, values))
    unread = list(search.below((), readers))
    spared = {value.path for value in unread}
    for path in looked_up_keys(values, readers, _cached_lookups(chart, cache)):
        if not (has(defaults, path) or is_unknown(path[-1]) or any(path[: len(above)] == above for above in spared)):
            unread.append(UnreadValue(path, is_looked_up=True))
    return unread


@dataclass(frozen=True)
class _Search:
    given: dict[str, Any]
    defaults: dict[str, Any]
    required: frozenset[str]
    suggester: Suggester

    def below(self, path: KeyPath, readers: Readers) -> Iterator[UnreadValue]:
        if readers.take_all:
            return
        inner = {key: readers.at((key,)) for key, _ in children(dig(self.given, *path))}
        # `if .Values.metrics` is switched on by any key at all.
        is_switch = bool(path) and readers.test_emptiness and not any(inner.values()) and not dig(self.defaults, *path)
        for key, key_readers in inner.items():
            if key_readers:
                yield from self.below((*path, key), key_readers)
            elif isinstance(key, str) and not self._is_harmless((*path, key)):
                best = self.suggester.best((*path, key))
                if is_switch and not any(other[:-1] == path for other in best):
                    continue
                meant = best.pop() if len(best) == 1 else None
                yield UnreadValue((*path, key), meant, tuple(best), has(self.defaults, (*path, key)))

    def _is_harmless(self, path: KeyPath) -> bool:
        """A copy of the chart's own default asks for nothing, so nothing is lost."""
        is_copy = has(self.defaults, path) and _is_part(dig(self.given, *path), dig(self.defaults, *path))
        return is_copy or path[-1] in self.required or is_unknown(path[-1])


def _cached_usage(chart: Chart, texts: list[str], cache: Cache) -> Usage:
    key = cache.key(["reads", json.dumps(texts), *RenderRequest(chart, "", "").contents()])
    if not (data := cache.get(key)):
        data = usage_of(chart, texts).to_json()
        cache.put(key, data)
    return Usage.from_json(data)


def _cached_lookups(chart: Chart, cache: Cache) -> Lookups:
    key = cache.key(["lookups", *RenderRequest(chart, "", "").contents()])
    if (data := cache.get(key)) is None:
        data = sorted(lookups_in(chart))
        cache.put(key, data)
    return {(name, depth) for name, depth in data}


def _required_keys(chart: Chart) -> frozenset[str]:
    """The names that a schema asks for anywhere: Helm may reject the values without them."""
    schemas = (member.source("values.schema.json").text for _, member in chart.tree())
    lists = (names for schema in schemas for names in _REQUIRED.findall(schema))
    return frozenset(name for names in lists for name in re.findall(r'"([^"]*)"', names))


def _nested(keys: tuple[str, ...], value: dict[str, Any]) -> dict[str, Any]:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _is_part(value: Any, whole: Any) -> bool:
    if isinstance(value, dict) and isinstance(whole, dict):
        return all(key in whole and _is_part(child, whole[key]) for key, child in value.items())
    return bool(value == whole)
