"""A CEL expression of a HelmRelease or Kustomization does not parse. The API server takes it for plain text."""

from collections.abc import Iterator

from chartlint.flux.references import is_helm_release, is_kustomization
from chartlint.kube import cel
from chartlint.kube.objects import paths_matching
from chartlint.model.cluster import Cluster
from chartlint.model.data import dotted, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_ONLY, Problem, object_rule
from chartlint.model.unchecked import Unchecked

_FIELDS = (
    *(f"spec.healthCheckExprs.*.{key}" for key in ("current", "inProgress", "failed")),
    "spec.dependsOn.*.readyExpr",
)


@object_rule("release/invalid-expression", plain_only=True, modes=FILES_ONLY)
def check(resource: Resource, _cluster: Cluster) -> Iterator[Problem | Unchecked]:
    if not (is_helm_release(resource) or is_kustomization(resource)):
        return
    for path in (path for pattern in _FIELDS for path in paths_matching(resource.body, pattern)):
        expression = text_at(resource.body, *path)
        if not cel.is_installed():
            yield cel.not_installed(title_of(resource))
        elif expression and "${" not in expression and (position := cel.syntax_error(expression)):
            message = f"{title_of(resource)} is never reconciled: {dotted(path)} is not valid CEL at its {position}"
            yield Problem(Level.ERROR, message, Field(resource, path), outcome="failed to parse the CEL expression")
