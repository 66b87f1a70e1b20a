"""The version of Flux that a cluster's files name."""

import re
from collections.abc import Iterable, Iterator

from chartlint.flux import versions
from chartlint.flux.references import is_helm_release
from chartlint.model.data import as_text, dig, list_at, map_at, text_at
from chartlint.model.semver import Version, parse_version
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.operator import flux_named, instances
from chartlint.workspace.loaders.objects import ObjectIndex

_HEAD = re.compile(r"^# Flux [Vv]ersion: (v2\.\d+\.\d+\S*)", re.M)


def flux_version(files: Files, read: set[str], index: ObjectIndex) -> Version | None:
    """The version from the cluster's own files, `read`. None if they name no version, or different ones."""
    of_instances = (instance.flux for instance in instances(files) if instance.file in read)
    installers = (of_instances, _from_artifacts(index), _from_charts(index))
    for signs in (_from_heads(files, read), *installers, _from_images(index)):
        if found := {version for version in signs if version}:
            return max(found) if len({version.minor for version in found}) == 1 else None
    return None


def _from_heads(files: Files, read: Iterable[str]) -> Iterator[Version | None]:
    heads = (_HEAD.search(files.source(file).text, 0, 500) for file in read if b"# Flux" in files.read(file)[:500])
    return (parse_version(head[1]) for head in heads if head)


def _from_artifacts(index: ObjectIndex) -> Iterator[Version | None]:
    """Flux may install itself from the artifact of its own manifests."""
    for spec in (map_at(source.body, "spec") for source in index.of_kind("OCIRepository")):
        if text_at(spec, "url").rstrip("/").endswith("/flux-manifests"):
            yield flux_named(as_text(dig(spec, "ref", "semver") or dig(spec, "ref", "tag")))


def _from_charts(index: ObjectIndex) -> Iterator[Version | None]:
    for resource in index.of_kind("HelmRelease"):
        chart = dig(resource.body, "spec", "chart", "spec")
        if is_helm_release(resource) and text_at(chart, "chart") == "flux2":
            version = parse_version(as_text(dig(chart, "version")))
            yield versions.flux_of_chart(version) if version else None


def _from_images(index: ObjectIndex) -> Iterator[Version | None]:
    for deployment in index.of_kind("Deployment"):
        if deployment.name.endswith("-controller"):
            containers = list_at(deployment.body, "spec", "template", "spec", "containers")
            yield from (versions.flux_of_controller(text_at(container, "image")) for container in containers)
