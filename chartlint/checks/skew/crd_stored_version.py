"""A change removes a version from a CRD while the cluster still lists it as stored."""

from collections.abc import Iterator

from chartlint.analysis.crds.definitions import Definition, by_name, definitions_in, in_the_cluster, installed_by
from chartlint.deployers import deployer_of, upgrades_crds
from chartlint.flux.versions import is_flux_group
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import list_at
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.resource import ResourceClass
from chartlint.model.rule import Problem, Trait, rule


@rule("skew/crd-stored-version", traits=Trait.FIXED_OUTSIDE_CHART | Trait.CHANGED_FIELD)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for new in installed_by(release, cluster):
        applied = upgrades_crds(release, cluster) if new.is_in_crds_directory else Answer.YES
        # skew/flux-stored-version checks Flux's own CRDs.
        if applied is Answer.NO or new.resource.role is ResourceClass.HOOK or is_flux_group(new.group):
            continue
        if not (old := _as_installed(new, release, cluster)):
            continue
        # Only a CRD that was read from the cluster has a real status.
        stored = list_at(old.resource.body, "status", "storedVersions") if old.resource.is_validated else []
        for version in (name for name in stored or old.versions if name not in new.versions):
            is_stored = bool(stored) or version == old.stored
            conditions = [] if is_stored else ["if the cluster ever stored it"]
            conditions += [] if applied is Answer.YES else [f"if {deployer_of(release).name} applies crds/ over it"]
            which = ", in which it stores its objects" if is_stored else ""
            yield Problem(
                Level.ERROR,
                f"{new} drops the version {version}{which}, so the upgrade fails",
                new.at(version),
                f"{version} is removed",
                ((old.at(version), "as it was deployed"),) if old.release else (),
                f'status.storedVersions[…]: Invalid value: "{version}"',
                f"keep {version} listed with storage: false, until its objects are migrated and it is removed from "
                "status.storedVersions",
                key=f"{new.resource.name} {version}",
                conditions=tuple(conditions),
            )


def _as_installed(new: Definition, release: Release, cluster: Cluster) -> Definition | None:
    if current := in_the_cluster(new, cluster):
        return current
    if release.rendered or deployer_of(release).runs_helm:
        previous = release.previous()
        return by_name(previous).get(new.resource.name) if previous else None
    before = cluster.before()
    copies = definitions_in(before.list(new.resource.kind, new.resource.name) if before else ())
    # Loose files may hold one CRD several times, each for another cluster or release.
    file = new.resource.origin.file
    return next((copy for copy in copies if cluster.is_closed or copy.resource.origin.file == file), None)
