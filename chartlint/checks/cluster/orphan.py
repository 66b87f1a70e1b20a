"""Kept objects that no longer belong to any release."""

from collections.abc import Iterator

from chartlint.analysis.resource_policy import POLICY, loss_with
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, Trait, rule


@rule("cluster/orphan", needs={Requirement.LIVE}, traits=Trait.ORPHAN)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    live_status = release.live_status
    # A revision that failed halfway has created objects too.
    revisions = [release, *filter(None, [live_status.last])] if release.rendered else []
    for kept in live_status.kept:
        if not any(_has(revision, kept) for revision in revisions):
            cause = "no longer has it" if revisions else "is uninstalled"
            loss = loss_with(kept)
            yield Problem(
                Level.NOTE,
                f"the kept {title_of(kept)} is an orphan: the release {release.label} {cause}, "
                "so Helm will neither update nor delete it, and no release of another name can adopt it",
                Field(kept, POLICY),
                outcome="invalid ownership metadata",
                help=f"render it in that release again, or delete it{loss and f' with {loss}'}",
            )


def _has(release: Release, live: Resource) -> bool:
    """Ignores the API group, because a server may list one object under two groups."""
    named = (resource for resource in release.resources if (resource.kind, resource.name) == (live.kind, live.name))
    return any(live.namespace in ("", release.namespace_of(resource)) for resource in named)
