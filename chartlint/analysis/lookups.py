"""Keys that a chart never finds, because it looks them up by the keys of another map, which lacks that name.

Renders prove it: the key could as well have any other name, and it counts once the other map has an entry of its name.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chartlint.model.data import KeyPath, children, dig, leaves, map_at
from chartlint.model.release import Release, RenderOverrides
from chartlint.model.unknown import is_unknown

_MAX_RENDERS = 60  # for one release
_MAX_MAPS = 4  # that are tried as the source of the names

_Changes = Mapping[KeyPath, Any]
_Output = dict[tuple[int, KeyPath], Any]


@dataclass(frozen=True)
class UnfoundKey:
    path: KeyPath
    names_at: KeyPath  # the map by whose keys the chart looks up
    names: tuple[str, ...]


def unfound_keys(release: Release, candidates: Sequence[KeyPath]) -> list[UnfoundKey]:
    """`candidates` has outer keys before inner ones. Values that are not in the repository may add any name."""
    if not candidates or not release.rendered or release.hidden_values:
        return []
    search, found = _Search(release, frozenset(candidates)), list[UnfoundKey]()
    for path in candidates:
        if not any(path[: len(outer.path)] == outer.path for outer in found):
            found += filter(None, [search.unfound(path)])
    return found


@dataclass
class _Search:
    release: Release
    candidates: frozenset[KeyPath]
    _renders_left: int = _MAX_RENDERS

    def unfound(self, path: KeyPath) -> UnfoundKey | None:
        parent, key = path[:-1], str(path[-1])
        entries = map_at(self.release.values, *parent)
        if not entries.get(key) or self._looks_used(path):
            return None
        if self._changes_output({}, _renamed(self.release.values, path)) is not False:
            return None
        if not (name := self._found_name(path)):
            return None
        for names_at in self._maps_with(name, path)[:_MAX_MAPS]:
            names = self._maps[names_at]
            if key in names or any(map(is_unknown, names)) or not self._finds(path, names_at, names[name]):
                continue
            # The names may come from several maps, as from containers and init containers.
            others = self._maps_with(key, path)[:_MAX_MAPS]
            if not any(self._finds(path, other, names[name]) for other in others):
                return UnfoundKey(path, names_at, tuple(names))
        return None

    def _looks_used(self, path: KeyPath) -> bool:
        """Spares the renders for nearly every key that is right: its texts are printed, and its name is in use."""
        texts = [leaf for _, leaf in leaves(dig(self.release.values, *path)) if isinstance(leaf, str)]
        is_printed = all(json.dumps(text)[1:-1] in self._printed for text in texts if "{{" not in text)
        outer = [str(step) for depth, step in enumerate(path[:-1], 1) if path[:depth] in self.candidates]
        maps = (at for at in self._maps_with(str(path[-1]), path) if at != path[: len(at)])
        is_a_name = not outer and f'"name": {json.dumps(path[-1])}' in self._printed
        return is_printed and (is_a_name or any(set(outer) <= set(at) for at in maps))

    def _found_name(self, path: KeyPath) -> str:
        """A name under which the chart does find the value, by halving the names that the values have."""
        parent, value = path[:-1], dig(self.release.values, *path)
        entries = map_at(self.release.values, *parent)

        def has_one(names: list[str]) -> bool:
            toggled = {name: entry for name, entry in entries.items() if name not in names}
            toggled |= {name: value for name in names if name not in entries}
            return self._changes_output({}, {parent: toggled}) is not False  # the chart may reject a wrong name

        names = sorted({name for entries in self._maps.values() for name in entries} - {path[-1]})
        if not has_one(names):
            return ""
        while len(names) > 1:
            first, second = names[: len(names) // 2], names[len(names) // 2 :]
            names = first if has_one(first) else second
        return names[0]

    def _finds(self, path: KeyPath, names_at: KeyPath, sample: Any) -> bool:
        """Whether the key at `path` counts once the map at `names_at` has an entry of its name."""
        added = {(*names_at, path[-1]): sample}
        return bool(self._changes_output(added, added | _renamed(self.release.values, path)))

    def _maps_with(self, name: str, path: KeyPath) -> list[KeyPath]:
        """Without the map of `path` and its namesakes. Those that share keys with it come first, then the outermost."""
        maps = [at for at, entries in self._maps.items() if name in entries and at[-1] != path[-2]]
        return sorted(maps, key=lambda at: (-len(set(at) & set(path[1:])), len(at)))

    def _changes_output(self, before: _Changes, after: _Changes) -> bool | None:
        """None if one of the two does not render."""
        if (old := self._render(before)) is None or (new := self._render(after)) is None:
            return None
        differing = {place for place in old.keys() | new.keys() if old.get(place) != new.get(place)}
        if not differing or old.keys() != new.keys():
            return bool(differing)
        # A random field differs between any two renders. The extra value keeps this one from being a cached copy.
        again = self._render({**before, ("chartlint-repeat",): True})
        return None if again is None else any(old[place] == again.get(place) for place in differing)

    def _render(self, changes: _Changes) -> _Output | None:
        self._renders_left -= 1
        if self._renders_left < 0 or not (variant := self.release.variant(RenderOverrides(values=changes))):
            return None
        resources = enumerate(sorted(variant.resources, key=lambda resource: (resource.kind, resource.name)))
        return {(index, path): leaf for index, resource in resources for path, leaf in leaves(resource.body)}

    @cached_property
    def _printed(self) -> str:
        return json.dumps([resource.body for resource in self.release.resources])

    @cached_property
    def _maps(self) -> dict[KeyPath, dict[str, Any]]:
        """The maps that may give the names: all but the root."""
        return {path: entries for path, entries in _maps_in(self.release.values) if path}


def _renamed(values: Mapping[str, Any], path: KeyPath) -> dict[KeyPath, Any]:
    """Removing the key would show less, because a chart may also ask whether its map is empty."""
    entries = map_at(values, *path[:-1])
    return {path[:-1]: {f"{key}-x" if key == path[-1] else key: entry for key, entry in entries.items()}}


def _maps_in(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if isinstance(value, dict):
        yield path, value
    for key, child in children(value):
        yield from _maps_in(child, (*path, key))
