"""Flux's own manifests: controllers that disagree with them, and upgrades that the cluster refuses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from chartlint.checks.flux_objects import flux_of
from chartlint.flux import versions
from chartlint.flux.versions import FluxApi
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Evidence, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem
from chartlint.model.semver import Version, parse_version

_VERSION_LABEL = ("metadata", "labels", "app.kubernetes.io/version")
_CONTAINERS = ("spec", "template", "spec", "containers")
_CRD = "CustomResourceDefinition"
_OPTIONAL_GROUPS = ("image.toolkit.fluxcd.io", "source.extensions.fluxcd.io")


@dataclass(frozen=True)
class _Installation:
    minor: int
    at: Field
    kinds: frozenset[str]  # of its CRDs, if it holds any


def controllers(release: Release, cluster: Cluster) -> Iterator[Problem]:
    """Judged against the manifests beside them, not the target: that may be an upgrade that is only planned."""
    images = list(_controller_images(release.resources))
    installation = _installation_in(release.resources) if images else None
    if installation:
        minor, witness, subject = installation.minor, (installation.at, "the version of the manifests"), "its CRDs are"
    else:
        known = [(flux.minor, at) for at, image in images if (flux := versions.flux_of_controller(image))]
        if not known:
            return
        minors = [minor for minor, _ in known]
        minor, first = min(known, key=lambda each: (-minors.count(each[0]), each[0]))
        witness, subject = (first, "another controller"), "the other controllers are"
    for at, image in images:
        name, version = versions.controller_in(image) or ("", Version(0))
        expected, own = versions.controller_version(name, minor), versions.flux_of_controller(image)
        if expected and expected.numbers[:2] != version.numbers[:2]:
            whose = f"is from Flux 2.{own.minor}" if own else "is from another Flux"
            yield Problem(
                Level.WARNING,
                f"{name} v{version} {whose}, but {subject} from Flux 2.{minor}; "
                "it exits at start if it watches an API version that they lack",
                at,
                f"Flux 2.{minor} has v{expected.major}.{expected.minor}.x",
                (witness,),
                help="upgrade Flux as a whole, with `flux install --export`, and keep update bots off its images",
            )


def kubernetes(release: Release, cluster: Cluster) -> Iterator[Problem]:
    flux, target, installation = flux_of(cluster), cluster.target, _installation_in(release.resources)
    minor = flux.minor if flux else installation.minor if installation else None
    at = installation.at if installation else _instance_version(release)
    if not at or minor is None or minor > versions.newest_minor() or target.assumed:
        return
    ranges = list(map(versions.kubernetes_range, range(versions.newest_minor() + 1)))
    fitting = [each for each, (oldest, newest) in enumerate(ranges) if oldest <= target.minor <= newest]
    remedy = f"Flux 2.{fitting[-1]} is the newest that supports {target}" if fitting else ""
    oldest, newest = ranges[minor]
    if target.minor < oldest:
        message = f"Flux 2.{minor} needs Kubernetes 1.{oldest} or later, so `flux check` fails on {target}"
        yield Problem(Level.NOTE, message, at, help=remedy)
    elif target.minor > newest:
        message = f"Flux 2.{minor} was tested up to Kubernetes 1.{newest}, not on {target}"
        yield Problem(Level.NOTE, message, at, help=remedy)


def stored_versions(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if Evidence.LIVE in release.evidence:
        yield from (problem for crd in release.resources for problem in _still_stored(crd, flux_of(cluster)))
        return
    if not (now := _installation_in(release.resources)):
        return
    if then := _installation_before(release, cluster):
        yield from _dropped(then, now.minor, now.at, is_direct=bool(then.kinds and now.kinds))
    if (flux := flux_of(cluster)) and flux.minor > now.minor:
        yield from _dropped(now, flux.minor, now.at)


def _still_stored(crd: Resource, flux: Version | None) -> Iterator[Problem]:
    """A live CRD tells what the files can only guess."""
    group, kind = text_at(crd.body, "spec", "group"), text_at(crd.body, "spec", "names", "kind")
    for index, version in enumerate(list_at(crd.body, "status", "storedVersions")):
        if (api := versions.find(f"{group}/{version}", kind)) and api.removed:
            steps = api.removed - flux.minor if flux else 2
            yield Problem(
                Level.ERROR if steps < 1 else Level.WARNING if steps == 1 else Level.NOTE,
                f"the CRDs of Flux 2.{api.removed} and later are refused: they lack the stored {_listed([api])}",
                Field(crd, ("status", "storedVersions", index)),
                outcome=_outcome([api]),
                help=f"upgrade to Flux 2.{api.removed - 1} first, and run `flux migrate` there",
            )


def _dropped(old: _Installation, new: int, at: Field, *, is_direct: bool = False) -> Iterator[Problem]:
    """`is_direct`: one change replaces the old CRDs with the new, so no migration comes in between."""
    if old.minor > versions.newest_minor():
        return
    gone = [
        api
        for api in versions.apis()
        if api.is_served(old.minor) and not api.is_served(new) and versions.stored(api.kind, new) and _has(old, api)
    ]
    possible = [api for api in gone if api.stored and api.stored[0] <= old.minor]
    step = f"the CRDs of Flux 2.{new} are refused over those of 2.{old.minor}"
    if certain := [api for api in gone if old.minor in api.stored]:
        # `flux migrate` clears every version but the one being stored, so that takes a Flux in between.
        between = max(min((api.removed for api in possible if api.removed), default=new) - 1, old.minor + 1)
        remedy = f"upgrade to Flux 2.{between} first, and run `flux migrate` there" if new > old.minor else ""
        unless = "" if is_direct else ", unless the cluster was migrated in between"
        message = f"{step}{unless}: they lack the stored {_listed(certain)}"
        yield Problem(
            Level.ERROR if is_direct else Level.WARNING,
            message,
            at,
            outcome=_outcome(certain),
            help=remedy or f"stay on 2.{old.minor}",
        )
    elif possible:
        last = max(api.stored[-1] for api in possible)
        message = f"{step} if the cluster ever ran Flux 2.{last} or older: they lack the stored {_listed(possible)}"
        yield Problem(Level.NOTE, message, at, outcome=_outcome(possible), help="run `flux migrate` before merging")


def _has(installation: _Installation, api: FluxApi) -> bool:
    return api.kind in installation.kinds if installation.kinds else not api.api_version.startswith(_OPTIONAL_GROUPS)


def _listed(apis: list[FluxApi]) -> str:
    return ", ".join(f"{api.kind} {api.api_version.partition('/')[2]}" for api in apis)


def _outcome(apis: list[FluxApi]) -> str:
    return f'status.storedVersions[…]: Invalid value: "{apis[0].api_version.partition("/")[2]}"'


def _installation_before(release: Release, cluster: Cluster) -> _Installation | None:
    if release.rendered:
        previous = release.previous()
        return _installation_in(previous.resources) if previous else None
    before = cluster.before()
    return _installation_in([*before.objects("Namespace"), *before.objects(_CRD)]) if before else None


def _installation_in(resources: Iterable[Resource]) -> _Installation | None:
    """`flux install` and the chart flux2 label all that they make with Flux's version."""
    labelled = [
        each for each in resources if dig(each.body, *_VERSION_LABEL[:2], "app.kubernetes.io/part-of") == "flux"
    ]
    crds = [
        each for each in labelled if each.kind == _CRD and versions.is_flux_group(text_at(each.body, "spec", "group"))
    ]
    # A Namespace that a chart's or the Flux Operator's CRDs go to may keep the label of an old bootstrap.
    for resource in crds or [each for each in labelled if each.kind == "Namespace"]:
        version = parse_version(text_at(resource.body, *_VERSION_LABEL))
        if version and version.major == 2 and not version.prerelease:
            kinds = frozenset(text_at(crd.body, "spec", "names", "kind") for crd in crds)
            return _Installation(version.minor, Field(resource, _VERSION_LABEL), kinds)
    return None


def _instance_version(release: Release) -> Field | None:
    instances = (each for each in release.resources if each.kind == "FluxInstance")
    return next((Field(each, ("spec", "distribution", "version")) for each in instances), None)


def _controller_images(resources: Iterable[Resource]) -> Iterator[tuple[Field, str]]:
    for resource in resources:
        for index, container in enumerate(
            list_at(resource.body, *_CONTAINERS) if resource.kind == "Deployment" else ()
        ):
            if versions.controller_in(image := text_at(container, "image")):
                yield Field(resource, (*_CONTAINERS, index, "image")), image
