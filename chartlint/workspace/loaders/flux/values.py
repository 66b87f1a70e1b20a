"""The values of a HelmRelease, and where each was written."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from chartlint.documents.fragment import SourceSpan, fixed_span
from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.values import merged, target_path, target_value, with_value
from chartlint.flux.variables import DataEntry, entries_of, may_gain_entries
from chartlint.helm.values import Layer
from chartlint.model.data import KeyPath, as_text, dig, has, leaves, map_at, text_at
from chartlint.model.location import Location
from chartlint.model.resource import Resource
from chartlint.model.secrets import conceal
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.workspace.loaders.flux.objects import ObjectIndex, SourceObject, span_below
from chartlint.workspace.loaders.flux.post_build import decrypted

_ANCHOR = re.compile(r"(?:^|[\s\[{,])&[^\s&]")


@dataclass(frozen=True)
class ValuesOrigin:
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
class ReleaseValues:
    helm_release: SourceObject
    data: dict[str, Any] = field(default_factory=dict)
    origins: list[ValuesOrigin] = field(default_factory=list)  # the last wins
    hidden: list[str] = field(default_factory=list)  # objects that may set any value

    @property
    def secrets(self) -> frozenset[str]:
        texts = (leaf for origin in self.origins if origin.is_secret for _, leaf in leaves(origin.data))
        return frozenset(as_text(text) for text in texts if not isinstance(text, bool) and not is_unknown(text))

    def is_meant_for_others(self, path: KeyPath, index: ObjectIndex) -> bool:
        """Whether the key holds a YAML anchor, or a patch or a ConfigMap gives it to many releases alike."""
        origin = next((origin for origin in reversed(self.origins) if has(origin.data, path)), None)
        if not origin:
            return False
        if _ANCHOR.search(origin.span(path).text):
            return True
        if origin.holder is self.helm_release:
            return self.helm_release.is_shared(("spec", "values", *path))
        return _is_shared(origin.holder.resource, index)

    def add(self, origin: ValuesOrigin) -> None:
        self.origins.append(origin)
        self.data = merged(self.data, origin.data)


def values_of(source_object: SourceObject, index: ObjectIndex) -> ReleaseValues:
    values = ReleaseValues(source_object)
    release = HelmRelease(source_object.resource)
    inline = map_at(release.spec, "values")
    contested = []
    for reference in release.values_from:
        holder = index.find(reference.holder) if reference.holder.is_known else None
        entry = entries_of(holder.resource).get(reference.key) if holder else None
        if holder and not entry and reference.is_optional and not may_gain_entries(holder.resource):
            continue
        is_secret = reference.holder.kind == "Secret"
        if path := target_path(reference.target_path):
            value = target_value(entry.text, literal=reference.is_literal) if entry else UNKNOWN
            span = partial(fixed_span, source_object.span((*reference.holder.path, "targetPath")))
            values.origins.append(ValuesOrigin(with_value({}, path, value), span, holder or source_object, is_secret))
            values.data = with_value(values.data, path, value)
            if has(inline, path) and dig(inline, *path) != value:
                contested.append(path)
        elif holder and entry and (data := _parsed(entry)) is not None:
            values.add(ValuesOrigin(data, partial(_embedded, holder, entry.path), holder, is_secret))
        else:
            values.hidden.append(str(reference.holder) if reference.holder.name else "its valuesFrom")
    if is_unknown(release.spec.get("values")):
        values.hidden.append("its values")
    values.add(ValuesOrigin(inline, partial(span_below, source_object, ("spec", "values")), source_object))
    # Which of an inline value and a `targetPath` wins depends on the Flux version, and on what else is set.
    for path in contested:
        values.data = with_value(values.data, path, UNKNOWN)
    return values


def _is_shared(holder: Resource, index: ObjectIndex) -> bool:
    """Whether it gives values to several charts, or is in several namespaces, as one from a kustomize component is."""
    charts = {
        text_at(release.spec, "chart", "spec", "chart") or release.source.name
        for release in map(HelmRelease, index.of_kind("HelmRelease"))
        if any(reference.holder.names(holder) and not reference.target_path for reference in release.values_from)
    }
    copies = (other for other in index.of_kind(holder.kind) if other.name == holder.name)
    return len(charts) > 1 or sum(other.origin == holder.origin for other in copies) > 1


def _parsed(entry: DataEntry) -> dict[str, Any] | None:
    try:
        documents = read_all(entry.text)
    except YamlError:
        return None
    data = documents[0].value if documents else {}
    is_opaque = not isinstance(data, dict) or set(data) == {"data", "sops"}  # SOPS encrypted it as a binary file
    return None if is_opaque else decrypted(data)


def _embedded(holder: SourceObject, field: KeyPath, path: KeyPath) -> SourceSpan:
    span = holder.span(field)
    fragments = span.embedded()
    return fragments[0].span(path) if fragments else span
