"""A change takes a version out of a CRD while the cluster still records it as stored."""

from collections.abc import Iterator

from chartlint.analysis.crds.definitions import Definition, brought_by, by_name, definitions_in
from chartlint.deployers import deployer_of, upgrades_crds
from chartlint.flux.versions import is_flux_group
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.resource import ResourceClass
from chartlint.model.rule import Problem, Trait, rule


@rule("skew/crd-stored-version", traits=Trait.FIXED_OUTSIDE_CHART | Trait.CHANGED_FIELD)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for new in brought_by(release, cluster):
        applied = upgrades_crds(release, cluster) if new.is_in_crds_directory else Answer.YES
        # Flux's own CRDs have a rule that knows the way forward.
        if applied is Answer.NO or new.resource.role is ResourceClass.HOOK or is_flux_group(new.group):
            continue
        if not (old := _as_installed(new, release, cluster)):
            continue
        for version in (each for each in old.versions if each not in new.versions):
            is_stored = version == old.stored
            conditions = [] if is_stored else ["the cluster ever stored it"]
            conditions += [] if applied is Answer.YES else ["Flux applies crds/ over it"]
            which = ", in which it stores its objects" if is_stored else ""
            when = f" if {' and '.join(conditions)}" if conditions else ""
            yield Problem(
                Level.WARNING if conditions else Level.ERROR,
                f"{new} drops the version {version}{which}, so the upgrade fails{when}",
                new.at(version),
                f"{version} is gone",
                ((old.at(version), "as it was deployed"),) if old.release else (),
                f'status.storedVersions[…]: Invalid value: "{version}"',
                f"keep {version} listed with storage: false, until its objects are migrated and it is out of "
                "status.storedVersions",
                key=f"{new.resource.name} {version}",
            )


def _as_installed(new: Definition, release: Release, cluster: Cluster) -> Definition | None:
    if deployer_of(release).runs_helm:
        previous = release.previous()
        return by_name(previous).get(new.resource.name) if previous else None
    before = cluster.before()
    copies = definitions_in(before.list(new.resource.kind, new.resource.name) if before else ())
    # Loose files may hold one CRD several times, each for another cluster or release.
    file = new.resource.origin.file
    return next((copy for copy in copies if cluster.is_closed or copy.resource.origin.file == file), None)
