"""The values of a HelmRelease, and where each was written."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from chartlint.documents.fragment import SourceSpan
from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError
from chartlint.flux.contents import DataEntry, entries_of, may_gain_entries
from chartlint.flux.helm_release import HelmRelease, ValuesReference
from chartlint.flux.values import merged, target_path, target_value, with_value
from chartlint.helm.values import Layer
from chartlint.model.data import KeyPath, as_text, dig, has, leaves, map_at
from chartlint.model.location import Location
from chartlint.model.secrets import conceal
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.workspace.loaders.flux.objects import ObjectIndex, SourceObject
from chartlint.workspace.loaders.flux.post_build import decrypted


@dataclass(frozen=True)
class Part:
    """The values that one place gives."""

    data: dict[str, Any]
    span: Callable[[KeyPath], SourceSpan]
    holder: SourceObject
    is_secret: bool = False

    @property
    def layer(self) -> Layer:
        return Layer(self.data, self._location)

    def _location(self, path: KeyPath) -> Location:
        location = self.span(path).location
        return replace(location, snippet=conceal(location.snippet, location.column - 1)) if self.is_secret else location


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


def values_of(source_object: SourceObject, index: ObjectIndex) -> Values:
    values = Values()
    release = HelmRelease(source_object.resource)
    inline = map_at(release.spec, "values")
    contested = []
    for reference in release.values_from:
        holder = index.find(reference.holder) if reference.holder.is_known else None
        entry = entries_of(holder.resource).get(reference.key) if holder else None
        if holder and not entry and reference.is_optional and not may_gain_entries(holder.resource):
            continue
        if path := target_path(reference.target_path):
            value = target_value(entry.text, literal=reference.is_literal) if entry else UNKNOWN
            span = partial(_always, source_object, (*reference.holder.path, "targetPath"))
            values.parts.append(Part(with_value({}, path, value), span, holder or source_object, _is_secret(reference)))
            values.data = with_value(values.data, path, value)
            contested += [path] if has(inline, path) and dig(inline, *path) != value else []
        elif holder and entry and (data := _parsed(entry)) is not None:
            values.add(Part(data, partial(_embedded, holder, entry.path), holder, _is_secret(reference)))
        else:
            values.hidden.append(str(reference.holder) if reference.holder.name else "its valuesFrom")
    if is_unknown(release.spec.get("values")):
        values.hidden.append("its values")
    values.add(Part(inline, partial(_inline, source_object), source_object))
    # Which of an inline value and a `targetPath` wins depends on the Flux version, and on what else is set.
    for path in contested:
        values.data = with_value(values.data, path, UNKNOWN)
    return values


def _is_secret(reference: ValuesReference) -> bool:
    return reference.holder.kind == "Secret"


def _parsed(entry: DataEntry) -> dict[str, Any] | None:
    try:
        documents = read_all(entry.text)
    except YamlError:
        return None
    data = documents[0].value if documents else {}
    is_opaque = not isinstance(data, dict) or set(data) == {"data", "sops"}  # SOPS encrypted it as a binary file
    return None if is_opaque else decrypted(data)


def _always(source_object: SourceObject, field: KeyPath, _path: KeyPath) -> SourceSpan:
    return source_object.span(field)


def _inline(source_object: SourceObject, path: KeyPath) -> SourceSpan:
    return source_object.span(("spec", "values", *path))


def _embedded(holder: SourceObject, field: KeyPath, path: KeyPath) -> SourceSpan:
    whole = holder.span(field)
    fragments = whole.embedded()
    return fragments[0].span(path) if fragments else whole
