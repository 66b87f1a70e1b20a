"""A change of Flux's version removes an API version in which the cluster has stored objects."""

from collections.abc import Iterator

from chartlint.analysis.crds.definitions import CRD
from chartlint.analysis.flux.installation import FluxInstallation, flux_of, installation_in
from chartlint.flux import versions
from chartlint.flux.versions import FluxApi
from chartlint.model.cluster import Cluster
from chartlint.model.data import list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait, rule, with_condition
from chartlint.model.semver import Version

_MIGRATE = "upgrade to Flux 2.{} first, and run `flux migrate` there"
_OPTIONAL_GROUPS = ("image.toolkit.fluxcd.io", "source.extensions.fluxcd.io")


@rule("skew/flux-stored-version", modes=FILES_AND_CLUSTER, traits=Trait.STORED_VERSION)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if Requirement.LIVE in release.available:
        yield from (problem for crd in release.resources for problem in _still_stored(crd, flux_of(cluster)))
        return
    if not (installed := installation_in(release.resources)):
        return
    if previous_flux := _installation_before(release, cluster):
        yield from _dropped(
            previous_flux, installed.minor, installed.at, is_direct=bool(previous_flux.kinds and installed.kinds)
        )
    if (flux := flux_of(cluster)) and flux.minor > installed.minor:
        yield from _dropped(installed, flux.minor, installed.at)


def _still_stored(crd: Resource, flux: Version | None) -> Iterator[Problem]:
    """A live CRD lists its stored versions, so nothing has to be guessed."""
    group, kind = text_at(crd.body, "spec", "group"), text_at(crd.body, "spec", "names", "kind")
    for index, version in enumerate(list_at(crd.body, "status", "storedVersions")):
        if (api := versions.find(f"{group}/{version}", kind)) and api.removed:
            steps = api.removed - flux.minor if flux else 2
            yield Problem(
                Level.ERROR if steps < 1 else Level.WARNING if steps == 1 else Level.NOTE,
                f"the CRDs of Flux 2.{api.removed} and later are rejected: they lack the stored {_listed([api])}",
                Field(crd, ("status", "storedVersions", index)),
                outcome=_outcome([api]),
                help=_MIGRATE.format(api.removed - 1),
            )


def _dropped(old: FluxInstallation, new: int, at: Field, *, is_direct: bool = False) -> Iterator[Problem]:
    """`is_direct`: one change replaces the old CRDs with the new, so no migration can run in between."""
    if old.minor > versions.newest_minor():
        return
    installed = [api for api in versions.apis() if api.is_served(old.minor) and _has(old, api)]
    removed = [api for api in installed if not api.is_served(new) and versions.stored(api.kind, new)]
    possible = [api for api in removed if api.stored and api.stored[0] <= old.minor]
    step = f"the CRDs of Flux 2.{new} are rejected over those of 2.{old.minor}"
    if certain := [api for api in removed if old.minor in api.stored]:
        # `flux migrate` clears every version except the current storage version, so it needs a Flux in between.
        between = max(min((api.removed for api in possible if api.removed), default=new) - 1, old.minor + 1)
        remedy = _MIGRATE.format(between) if new > old.minor else f"stay on 2.{old.minor}"
        message = f"{step}: they lack the stored {_listed(certain)}"
        problem = Problem(Level.ERROR, message, at, outcome=_outcome(certain), help=remedy)
        yield with_condition(problem, "" if is_direct else "unless the cluster was migrated in between")
    elif possible:
        last = max(api.stored[-1] for api in possible)
        message = f"{step} if the cluster ever ran Flux 2.{last} or older: they lack the stored {_listed(possible)}"
        remedy = "run `flux migrate` before merging"
        yield Problem(Level.NOTE, message, at, outcome=_outcome(possible), help=remedy)


def _has(installation: FluxInstallation, api: FluxApi) -> bool:
    return api.kind in installation.kinds if installation.kinds else not api.api_version.startswith(_OPTIONAL_GROUPS)


def _listed(apis: list[FluxApi]) -> str:
    return ", ".join(f"{api.kind} {api.api_version.partition('/')[2]}" for api in apis)


def _outcome(apis: list[FluxApi]) -> str:
    return f'status.storedVersions[…]: Invalid value: "{apis[0].api_version.partition("/")[2]}"'


def _installation_before(release: Release, cluster: Cluster) -> FluxInstallation | None:
    if release.rendered:
        previous = release.previous()
        return installation_in(previous.resources) if previous else None
    before = cluster.before()
    return installation_in([*before.list("Namespace"), *before.list(CRD)]) if before else None
