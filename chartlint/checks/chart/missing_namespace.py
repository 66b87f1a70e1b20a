"""Objects that a chart puts into a fixed namespace, which nothing creates."""

from collections.abc import Iterator

from chartlint.analysis.hooks import events_of
from chartlint.analysis.matching import identity
from chartlint.analysis.namespaces import is_missing, is_not_in_repository, unless_it_exists
from chartlint.deployers import deployer_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule, with_condition

_NAMESPACE = ("metadata", "namespace")
_MOST_RELATED = 3


@rule("chart/missing-namespace", needs={Requirement.RENDER}, traits=Trait.LITERAL_NAMESPACE)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    """`--create-namespace` and `install.createNamespace` create only the release's own namespace."""
    deployer = deployer_of(release)
    if not release.rendered or deployer.destination:
        return
    present = {release.namespace, *(resource.name for resource in release.resources if resource.kind == "Namespace")}
    by_namespace: dict[str, list[Resource]] = {}
    for resource in release.resources:
        is_installed = not resource.hook_events or set(events_of(resource, release)) - {"test"}
        if is_installed and resource.namespace and resource.namespace not in present:
            by_namespace.setdefault(identity(resource, release, cluster).namespace, []).append(resource)
    for namespace, (first, *others) in by_namespace.items():
        if is_missing(namespace, cluster) if deployer.declaration else is_not_in_repository(namespace, cluster):
            problem = Problem(
                Level.ERROR,
                f"{first} cannot be installed: neither the chart nor the repository creates the namespace {namespace}",
                Field(first, _NAMESPACE),
                related=tuple((Field(other, _NAMESPACE), "is in it too") for other in others[:_MOST_RELATED]),
                outcome=f'namespaces "{namespace}" not found',
                help="use the release's own namespace, or create this one first",
                key=namespace,
            )
            yield with_condition(problem, unless_it_exists(namespace, cluster))
