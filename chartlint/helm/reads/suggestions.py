"""The key that was probably meant. It must be one under which the given value would be read."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chartlint.helm.reads.shapes import ANY, Readers
from chartlint.model.data import KeyPath, dig, dotted, has, map_at

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")
_SYNONYMS = {"create": "enable", "enabled": "enable", "install": "enable"}
_STEM = 8  # letters that `persistence` and `persistentVolume` share
_FILLERS = {"count", "extra", "additional", "name", "override", "pod", "var"}
_TOO_COMMON = {"enabled", "create", "name", "type", "key", "value", "path", "port"}  # to be looked for far away


@dataclass(frozen=True)
class Suggester:
    readers: Readers
    defaults: dict[str, Any]
    given: dict[str, Any]

    def best(self, path: KeyPath) -> list[KeyPath]:
        """The keys that fit best. For a needless level it is the parent of `path`, which the keys below belong in."""
        value = dig(self.given, *path)
        for guess in (self._split, self._misspelt, self._at_other_depth, self._unwrapped, self._renamed, self._moved):
            scored = {
                ((rank, -fit), other)
                for rank, other in guess(path)
                if other != path and (fit := self._fit(value, other))
            }
            if scored:
                top = min(score for score, _ in scored)
                return sorted((other for score, other in scored if score == top), key=dotted)
        return []

    def _split(self, path: KeyPath) -> Iterator[tuple[int, KeyPath]]:
        if "." in str(path[-1]):
            yield 0, (*path[:-1], *str(path[-1]).split("."))

    def _misspelt(self, path: KeyPath) -> Iterator[tuple[int, KeyPath]]:
        key = _plain(path[-1])
        for sibling in self._keys_at(path[:-1]):
            longest = max(len(key), len(_plain(sibling)))
            allowed = 0 if longest < 3 else 1 if longest < 9 else 2
            if abs(len(key) - len(_plain(sibling))) <= allowed and (edits := _edits(key, _plain(sibling))) <= allowed:
                yield edits, (*path[:-1], sibling)

    def _at_other_depth(self, path: KeyPath) -> Iterator[tuple[int, KeyPath]]:
        for other in self._namesakes(path):
            distance = abs(len(other) - len(path))
            is_near = distance == 1 or path[-1] not in _TOO_COMMON
            if is_near and (is_subsequence(path[:-1], other[:-1]) or is_subsequence(other[:-1], path[:-1])):
                yield distance, other

    def _unwrapped(self, path: KeyPath) -> Iterator[tuple[int, KeyPath]]:
        keys = set(map_at(self.given, *path))
        if keys - _TOO_COMMON and len(keys.intersection(self._keys_at(path[:-1]))) >= 0.75 * len(keys):
            yield 0, path[:-1]

    def _renamed(self, path: KeyPath) -> Iterator[tuple[int, KeyPath]]:
        """`replicas` for `replicaCount`, `imageTag` for `image.tag`, or a block under a new or longer name."""
        parent, words, keys = path[:-1], _words(path[-1]), set(map_at(self.given, *path))
        for sibling in self._keys_at(parent):
            other = (*parent, sibling)
            inner = self._keys_at(other)
            yield from ((0, (*other, key)) for key in inner if _words(sibling) | _words(key) == words != _words(key))
            if has(self.given, other):
                continue
            if words - _FILLERS and _words(sibling) - _FILLERS == words - _FILLERS:
                yield 1, other
            elif len(keys - _TOO_COMMON) > 1 and keys.issubset(inner):
                yield 2, other
            elif keys and (words < _words(sibling) or _plain(sibling).startswith(_plain(path[-1])[:_STEM])):
                yield 3, other

    def _moved(self, path: KeyPath) -> Iterator[tuple[int, KeyPath]]:
        if path[-1] not in _TOO_COMMON:
            for other in self._namesakes(path):
                yield -len(set(path[:-1]) & set(other[:-1])), other

    def _namesakes(self, path: KeyPath) -> list[KeyPath]:
        """Keys of the same name elsewhere, but for those that are set as well."""
        return [other for other in self._paths.get(_plain(path[-1]), ()) if not self._is_taken(other)]

    def _is_taken(self, path: KeyPath) -> bool:
        return has(self.given, path) and not isinstance(dig(self.given, *path), dict)

    def _fit(self, value: Any, path: KeyPath) -> float:
        """The share of `value` that would be read at `path`; 0 if it is of the wrong sort."""
        readers, default = self.readers.at(path), dig(self.defaults, *path)
        if not readers:
            return 0
        if readers.take_all or ANY in readers.keys:
            is_alike = None in (value, default) or isinstance(value, dict) == isinstance(default, dict)
            return 1 if is_alike or not default else 0
        if not isinstance(value, dict):
            return 1 if value is None else 0
        return sum(bool(readers.at((key,))) for key in value) / len(value) if value else 1

    def _keys_at(self, path: KeyPath) -> list[str]:
        readers = self.readers.at(path)
        return list(map_at(self.defaults, *path)) if readers.take_all else [key for key in readers.keys if key != ANY]

    @cached_property
    def _paths(self) -> dict[str, list[KeyPath]]:
        """Every key that is read, by its plain name."""
        paths: dict[str, list[KeyPath]] = {}
        waiting: list[KeyPath] = [()]
        while waiting:
            parent = waiting.pop()
            for key in self._keys_at(parent):
                paths.setdefault(_plain(key), []).append((*parent, key))
                waiting.append((*parent, key))
        return paths


def _plain(key: str | int) -> str:
    return re.sub(r"[-_ ]", "", str(key).lower())


def _words(key: str | int) -> set[str]:
    words = (word.lower() for word in _WORD.findall(str(key)))
    return {_SYNONYMS.get(word, word).removesuffix("s") for word in words}


def is_subsequence(short: Iterable[object], long: Iterable[object]) -> bool:
    steps = iter(long)
    return all(step in steps for step in short)


def _edits(left: str, right: str) -> int:
    """Letters added, dropped, replaced or swapped."""
    rows = [list(range(len(right) + 1))]
    for i, letter in enumerate(left, 1):
        row = [i]
        for j, other in enumerate(right, 1):
            cost = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (letter != other))
            is_swap = i > 1 and j > 1 and (letter, left[i - 2]) == (right[j - 2], other)
            row.append(min(cost, rows[-2][j - 2] + 1) if is_swap else cost)
        rows.append(row)
    return rows[-1][-1]
