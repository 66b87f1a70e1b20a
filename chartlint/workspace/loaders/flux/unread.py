"""Finds the values of a HelmRelease that are not meant to be read by its chart."""

import re

from chartlint.flux.helm_release import HelmRelease
from chartlint.model.data import KeyPath, text_at
from chartlint.workspace.loaders.flux.objects import ObjectIndex, SourceObject
from chartlint.workspace.loaders.flux.values import Values

_ANCHOR = re.compile(r"(?:^|[\s\[{,])&[^\s&]")


def is_meant_for_others(path: KeyPath, source_object: SourceObject, values: Values, index: ObjectIndex) -> bool:
    """A key that holds a YAML anchor, or that a patch or a ConfigMap gives to many releases alike."""
    part = values.part_with(path)
    if not part:
        return False
    if _ANCHOR.search(part.span(path).text):
        return True
    if part.holder is source_object:
        return source_object.is_shared(("spec", "values", *path))
    charts = {
        text_at(release.spec, "chart", "spec", "chart") or release.source.name
        for release in (HelmRelease(candidate.resource) for candidate in index.of_kind("HelmRelease"))
        if any(
            reference.holder.names(part.holder.resource) and not reference.target_path
            for reference in release.values_from
        )
    }
    return len(charts) > 1 or _is_in_many_namespaces(part.holder, index)


def _is_in_many_namespaces(holder: SourceObject, index: ObjectIndex) -> bool:
    """Whether the object is in many namespaces, as a ConfigMap from a kustomize component is."""
    alike = (source_object.resource for source_object in index.of_kind(holder.resource.kind))
    return (
        sum((resource.name, resource.origin) == (holder.resource.name, holder.resource.origin) for resource in alike)
        > 1
    )
