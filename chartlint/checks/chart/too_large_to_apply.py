"""An object that does not fit into the annotation in which client-side apply copies it."""

import json
from collections.abc import Iterator

from chartlint.analysis.applying import applied, is_server_side
from chartlint.analysis.hooks import cannot_be_created
from chartlint.deployers import applier_of
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import as_text
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule

_MOST_BYTES = 256 * 1024  # of all the annotations of an object
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_ESCAPED_BY_GO = "<>&"  # each takes six bytes


@rule("chart/too-large-to-apply", modes=FILES_ONLY, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource in applied(release, cluster):
        applier = applier_of(resource, release, cluster)
        if not applier.syncs_charts or applier.replaces(resource) or resource.is_encrypted:
            continue
        if is_server_side(resource, release, cluster) is Answer.NO and (size := _size(resource)) > _MOST_BYTES:
            yield Problem(
                Level.ERROR,
                f"{cannot_be_created(resource)}: client-side apply copies it into an annotation, "
                f"which takes {size // 1024} KiB of the 256 that are allowed",
                Field(resource, ("metadata", "name")),
                outcome="metadata.annotations: Too long",
                help=applier.server_side_advice,
                conditions=() if applier.declaration else ("unless server-side apply is turned on",),
            )


def _size(resource: Resource) -> int:
    """The least that its annotations take. The deployer adds a little."""
    copy = json.dumps(resource.body, separators=(",", ":"), ensure_ascii=False)
    own = "".join(key + as_text(value) for key, value in resource.annotations.items() if key != _LAST_APPLIED)
    escapes = 5 * sum(map(copy.count, _ESCAPED_BY_GO))
    return len(f"{own}{_LAST_APPLIED}{copy}".encode(errors="replace")) + escapes
