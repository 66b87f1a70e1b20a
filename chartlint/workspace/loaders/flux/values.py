"""The values of a HelmRelease: its `valuesFrom`, then its own."""

from functools import partial
from typing import Any

from chartlint.documents.fragment import fixed_span
from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.variables import DataEntry, entries_of, may_gain_entries
from chartlint.model.data import dig, has, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.model.values import target_path, target_value, with_value
from chartlint.workspace.loaders.declared.values import ReleaseValues, ValuesOrigin, embedded_span
from chartlint.workspace.loaders.flux.post_build import decrypted
from chartlint.workspace.loaders.objects import ObjectIndex, SourceObject, span_below


def values_of(source_object: SourceObject, index: ObjectIndex) -> ReleaseValues:
    values = ReleaseValues()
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
            values.add(ValuesOrigin(data, partial(embedded_span, holder, entry.path), holder, is_secret))
        else:
            values.hide(str(reference.holder) if reference.holder.name else "its valuesFrom")
    if is_unknown(release.spec.get("values")):
        values.hide("its values")
    values.add(ValuesOrigin(inline, partial(span_below, source_object, ("spec", "values")), source_object))
    # Which of an inline value and a `targetPath` wins depends on the Flux version, and on what else is set.
    for path in contested:
        values.data = with_value(values.data, path, UNKNOWN)
    return values


def is_shared(holder: Resource, index: ObjectIndex) -> bool:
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
