"""`sourceRef` or `chartRef` names a source that is not in the cluster."""

import re
from collections.abc import Iterator

from chartlint.analysis.flux.references import check_exists, source_of
from chartlint.flux.references import Reference
from chartlint.model.cluster import Cluster
from chartlint.model.data import list_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, object_rule
from chartlint.model.unchecked import Unchecked


@object_rule("release/missing-source", plain_only=True, traits=Trait.MISSING_OBJECT)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    reference = source_of(resource)
    if reference and not _is_generated(reference, cluster):
        yield from check_exists(resource, reference, cluster, "gets no source", f'"{reference.name}" not found')


def _is_generated(reference: Reference, cluster: Cluster) -> bool:
    if reference.kind == "HelmChart":
        # helm-controller creates a HelmChart for each `spec.chart`, named NAMESPACE-NAME.
        names = (reference.name[dash.end() :] for dash in re.finditer("-", reference.name))
        releases = (release for name in names for release in cluster.list("HelmRelease", name))
        return any(f"{release.namespace}-{release.name}" == reference.name for release in releases)
    generators = cluster.list("ArtifactGenerator") if reference.kind == "ExternalArtifact" else ()
    artifacts = (artifact for generator in generators for artifact in list_at(generator.body, "spec", "artifacts"))
    return any(text_at(artifact, "name") == reference.name for artifact in artifacts)
