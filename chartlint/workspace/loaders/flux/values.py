"""The values of a HelmRelease, and where each was written."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from chartlint.documents.fragment import Spot
from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError
from chartlint.flux.contents import Entry, entries_of, may_gain_entries
from chartlint.flux.helm_release import HelmRelease, ValuesReference
from chartlint.flux.values import merged, target_path, target_value, with_value
from chartlint.helm.values import Layer
from chartlint.model.data import KeyPath, as_text, dig, has, leaves, map_at
from chartlint.model.location import Place
from chartlint.model.secrets import conceal
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.workspace.loaders.flux.objects import Index, Placed
from chartlint.workspace.loaders.flux.post_build import decrypted


@dataclass(frozen=True)
class Part:
    """The values that one place gives."""

    data: dict[str, Any]
    spot: Callable[[KeyPath], Spot]
    holder: Placed
    is_secret: bool = False

    @property
    def layer(self) -> Layer:
        return Layer(self.data, self._place)

    def _place(self, path: KeyPath) -> Place:
        place = self.spot(path).place
        return replace(place, snippet=conceal(place.snippet, place.column - 1)) if self.is_secret else place


@dataclass
class Values:
    data: dict[str, Any] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)  # the last wins
    hidden: list[str] = field(default_factory=list)  # objects that may set any value

    @property
    def secrets(self) -> frozenset[str]:
        texts = (leaf for part in self.parts if part.is_secret for _, leaf in leaves(part.data))
        return frozenset(as_text(text) for text in texts if not isinstance(text, bool) and not is_unknown(text))

    def part_with(self, path: KeyPath) -> Part | None:
        return next((part for part in reversed(self.parts) if has(part.data, path)), None)

    def add(self, part: Part) -> None:
        self.parts.append(part)
        self.data = merged(self.data, part.data)


def values_of(placed: Placed, index: Index) -> Values:
    values = Values()
    release = HelmRelease(placed.resource)
    inline = map_at(release.spec, "values")
    contested = []
    for reference in release.values_from:
        holder = index.find(reference.holder) if reference.holder.is_known else None
        entry = entries_of(holder.resource).get(reference.key) if holder else None
        if holder and not entry and reference.is_optional and not may_gain_entries(holder.resource):
            continue
        if path := target_path(reference.target_path):
            value = target_value(entry.text, literal=reference.is_literal) if entry else UNKNOWN
            spot = partial(_always, placed, (*reference.holder.path, "targetPath"))
            values.parts.append(Part(with_value({}, path, value), spot, holder or placed, _is_secret(reference)))
            values.data = with_value(values.data, path, value)
            contested += [path] if has(inline, path) and dig(inline, *path) != value else []
        elif holder and entry and (data := _parsed(entry)) is not None:
            values.add(Part(data, partial(_embedded, holder, entry.path), holder, _is_secret(reference)))
        else:
            values.hidden.append(str(reference.holder) if reference.holder.name else "its valuesFrom")
    if is_unknown(release.spec.get("values")):
        values.hidden.append("its values")
    values.add(Part(inline, partial(_inline, placed), placed))
    # Which of an inline value and a `targetPath` wins depends on the Flux version, and on what else is set.
    for path in contested:
        values.data = with_value(values.data, path, UNKNOWN)
    return values


def _is_secret(reference: ValuesReference) -> bool:
    return reference.holder.kind == "Secret"


def _parsed(entry: Entry) -> dict[str, Any] | None:
    try:
        documents = read_all(entry.text)
    except YamlError:
        return None
    data = documents[0].value if documents else {}
    is_opaque = not isinstance(data, dict) or set(data) == {"data", "sops"}  # SOPS took the file for binary
    return None if is_opaque else decrypted(data)


def _always(placed: Placed, field: KeyPath, _path: KeyPath) -> Spot:
    return placed.spot(field)


def _inline(placed: Placed, path: KeyPath) -> Spot:
    return placed.spot(("spec", "values", *path))


def _embedded(holder: Placed, field: KeyPath, path: KeyPath) -> Spot:
    whole = holder.spot(field)
    fragments = whole.embedded()
    return fragments[0].spot(path) if fragments else whole
