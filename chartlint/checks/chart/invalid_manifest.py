"""Documents that are not Kubernetes objects."""

from collections.abc import Iterator

from chartlint.analysis.applying import applied
from chartlint.analysis.hooks import described, rejection_level
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("chart/invalid-manifest", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for error in release.errors_of(BuildErrorKind.INVALID_MANIFEST):
        yield Problem(Level.ERROR, f"the manifest does not parse: {error.message}", error.sites[0], key=error.message)
    for resource in applied(release, cluster):
        missing = [key for key, value in (("apiVersion", resource.api_version), ("kind", resource.kind)) if not value]
        if missing:
            first_key = next((key for key in (*missing, *resource.body) if key in resource.body), "")
            yield Problem(
                rejection_level(resource, release),
                f"{described(resource) if resource.kind else 'a document'} has no {' and no '.join(missing)}",
                Field(resource, (first_key,)),
                outcome=f"{missing[0]} not set",
                help="add it; if it is there, a `{{-` or `-}}` has probably joined its line to a comment",
                key=" ".join(missing),
            )
