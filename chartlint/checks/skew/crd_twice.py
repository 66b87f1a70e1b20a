"""A CRD is both in `crds/` and among the templates."""

from collections.abc import Iterator

from chartlint.analysis.applying import is_server_side
from chartlint.analysis.crds.definitions import definitions_in
from chartlint.analysis.hooks import events_of
from chartlint.deployers import creates_crds, deployer_of, takes_ownership
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import FILES_ONLY, Problem, rule

_NAME = ("metadata", "name")


@rule("skew/crd-twice", needs={Requirement.CHART}, modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    definitions = list(definitions_in(release.resources))
    if not definitions or creates_crds(release, cluster, Operation.INSTALL) is Answer.NO:
        return
    in_directory = {crd.resource.name: crd.resource for crd in reversed(definitions) if crd.is_in_crds_directory}
    for template in (definition.resource for definition in definitions if not definition.is_in_crds_directory):
        if not (first := in_directory.get(template.name)):
            continue
        passes, condition, outcome = _second_copy(template, first, release, cluster)
        if passes is not Answer.YES:
            yield Problem(
                Level.ERROR,
                f"CRD {template.name} is both in crds/ and a template, so the install fails",
                Field(template, _NAME),
                "it already exists by then",
                ((Field(first, _NAME), "Helm creates this one first"),),
                outcome,
                ", or ".join(filter(None, ("keep one of the two", deployer_of(release).skip_crds_at_install_advice))),
                conditions=(condition,) if passes is Answer.UNKNOWN else (),
            )


def _second_copy(template: Resource, first: Resource, release: Release, cluster: Cluster) -> tuple[Answer, str, str]:
    """Whether Helm can apply the template over the copy from crds/, the condition of a failure, and Helm's error."""
    if template.role is ResourceClass.HOOK:
        runs = {"pre-install", "post-install"}.intersection(events_of(template, release))
        passes = is_server_side(template, release, cluster) if runs else Answer.YES
        return passes, "without server-side apply, as under Helm 3", f'"{template.name}" already exists'
    passes = Answer.YES if _is_marked_as_owned(first, release) else takes_ownership(release, cluster, Operation.INSTALL)
    return passes, "on Flux 2.3 and older", "cannot be imported into the current release: invalid ownership metadata"


def _is_marked_as_owned(resource: Resource, release: Release) -> bool:
    manager = text_at(resource.body, "metadata", "labels", "app.kubernetes.io/managed-by")
    # The name and namespace of a standalone chart's release are a guess, so any value counts.
    names = [resource.annotations.get(f"meta.helm.sh/release-{key}") for key in ("name", "namespace")]
    is_declared = deployer_of(release).declaration
    return manager == "Helm" and (names == [release.name, release.namespace] if is_declared else all(names))
