"""Objects that a release renders while they belong to another, or to none."""

import re
from collections.abc import Iterator

from chartlint.checks.change import Change, allowing_for_hidden_values, as_upgrade_of, on_change, outlasts_install
from chartlint.checks.identity import Identity, manifest_of
from chartlint.checks.keep.policy import ANNOTATION, is_kept
from chartlint.checks.templates import conditions
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import dependencies_of
from chartlint.model.cluster import Answer, Cluster, once_a_cluster
from chartlint.model.data import dig, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, Role
from chartlint.model.rule import Problem, doubted
from chartlint.model.semver import Version
from chartlint.model.unknown import is_unknown

_NOT_OURS = "exists and cannot be imported into the current release: invalid ownership metadata"
_NAME = ("metadata", "name")
_NO_HOOKS = ("spec", "install", "disableHooks")
_ENVIRONMENT = re.compile(r"\bclusters?/[^/]+/|\b(?:dev|development|test|qa|uat|stage|staging|prod|production)\b")


def two_owners(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = manifest_of(release, cluster) if release.helm_release else {}
    for other, shared in _others_with(own, release, cluster):
        if _is_applied(release, cluster) and not _is_applied(other, cluster):
            continue  # a file that no Kustomization reaches
        if not (shared := _even_over_each_other(shared, release, other, cluster)):
            continue
        key, theirs = next(iter(shared.items()))
        takes = _takes_over(release, cluster, "install")
        harm = {
            Answer.YES: "each upgrade overwrites the other's, and either uninstall deletes it",
            Answer.NO: "the second install fails",
            Answer.UNKNOWN: "the second install fails, or from Flux 2.4 on takes it from the first",
        }[takes]
        both = " and ".join(sorted(_title(each) for each in (release, other)))
        problem = Problem(
            Level.ERROR,
            f"{both} both render {_some(shared)}, so {harm}",
            Field(own[key], _NAME),
            "the same object in both",
            related=((Field(theirs, _NAME), f"{_title(other)} renders it here"),),
            outcome="" if takes is Answer.YES else _NOT_OURS,
            help="switch it off in one release, or give it a name that holds the release's",
        )
        yield allowing_for_hidden_values(doubted(problem, _doubt_about_pair(release, other, cluster)), other)


def moved(release: Release, cluster: Cluster) -> Iterator[Problem]:
    old = release.previous() if (release.helm_release and release.rendered) or release.is_removed else None
    if not old:
        return
    remaining = manifest_of(release, cluster)
    dropped = {key: each for key, each in manifest_of(old, cluster).items() if key not in remaining}
    for other, shared in _others_with(dropped, old, cluster):
        takes = _takes_over(other, cluster, "upgrade" if other.previous() else "install")
        kept = {key: each for key, each in shared.items() if is_kept(dropped[key])}
        pruned = {key: each for key, each in shared.items() if key not in kept}
        if kept and takes is Answer.NO:
            level, shared, harm = Level.ERROR, kept, "it is kept with its old owner's marks, so the new owner fails"
        elif not pruned or (_waits_for(other, old) and not release.is_removed):
            continue
        elif takes is Answer.NO:
            level, shared, harm = Level.WARNING, pruned, "if the new owner goes first, it fails"
        else:
            level, shared, harm = Level.WARNING, pruned, "if the new owner goes first, the old one then deletes it"
        key, theirs = next(iter(shared.items()))
        yield Problem(
            level,
            f"{_some(shared)} moves from {_title(old)} to {_title(other)}: {harm}",
            Field(theirs, _NAME),
            "its new owner",
            related=((Field(dropped[key], _NAME), "its old owner"),),
            outcome=_NOT_OURS if takes is Answer.NO else "",
            help="drop it in one change and add it in the next"
            if takes is Answer.NO
            else f"first release `{ANNOTATION}: keep` on it, and move it in a later change",
        )


@on_change
def not_adopted(change: Change) -> Iterator[Problem]:
    is_renamed = change.new.helm_release and (change.old.name, change.old.namespace) != (
        change.new.name,
        change.new.namespace,
    )
    action = "install" if is_renamed else "upgrade"
    takes = _takes_over(change.new, change.cluster, action)
    for key, new in change.after.items() if takes is not Answer.YES else ():
        old = change.before.get(key) if is_renamed or key in change.before else change.twin(new, change.old)
        if not old or not (is_renamed or _is_left_unowned(old, change.old)) or key not in change.upgraded:
            continue
        was = {Role.CRD: "came from crds/", Role.HOOK: "was a hook"}.get(
            old.role, f"is kept by the release {change.old.name}"
        )
        yield Problem(
            Level.ERROR if takes is Answer.NO else Level.WARNING,
            f"{new} {was}, so the live one lacks this release's marks of ownership and the {action} fails"
            + (" before Flux 2.4" if takes is Answer.UNKNOWN else ""),
            Field(new),
            "Helm has to adopt it",
            related=((Field(old), "as it was deployed"),),
            outcome=_NOT_OURS,
            help="first give the live object the label app.kubernetes.io/managed-by=Helm and the annotations "
            "meta.helm.sh/release-name and release-namespace, or upgrade with --take-ownership",
        )


def _is_left_unowned(old: Resource, release: Release) -> bool:
    marks = (
        map_at(old.body, "metadata", "labels").get("app.kubernetes.io/managed-by"),
        *(old.annotations.get(f"meta.helm.sh/release-{part}") for part in ("name", "namespace")),
    )
    expires = dig(old.body, "spec", "ttlSecondsAfterFinished") is not None
    is_skipped = old.hook_events and dig(release.helm_release and release.helm_release.body, *_NO_HOOKS) is True
    is_left = old.role is not Role.ORDINARY and outlasts_install(old) and not (expires or is_skipped)
    return is_left and marks != ("Helm", release.name, release.namespace)


def _takes_over(release: Release, cluster: Cluster, action: str) -> Answer:
    """Whether it adopts an object that is another's. Plain Helm does so only when asked."""
    if not release.helm_release or (spec := HelmRelease(release.helm_release)).is_legacy:
        return Answer.NO
    if dig(spec.spec, action, "disableTakeOwnership") is True:
        return Answer.NO
    flux = cluster.target.flux
    return Answer.UNKNOWN if not flux else Answer.YES if flux >= Version(2, 4) else Answer.NO


def _others_with(
    objects: dict[Identity, Resource], release: Release, cluster: Cluster
) -> Iterator[tuple[Release, dict[Identity, Resource]]]:
    """The other releases of the cluster that render some of these objects, each with its own copies."""
    known = [key for key in objects if not is_unknown(key.name) and not is_unknown(key.namespace)]
    if not (known and release.helm_release):
        return
    own = HelmRelease(release.helm_release)
    for other in {id(each): each for key in known for each in _holders(cluster).get(key, ())}.values():
        if not other.helm_release:
            continue
        spec = HelmRelease(other.helm_release)
        is_same = str(spec) == str(own) or (spec.storage_namespace, other.name) == (own.storage_namespace, release.name)
        shared = {key: each for key, each in manifest_of(other, cluster).items() if key in objects}
        if shared and not is_same and spec.kube_config == own.kube_config:
            yield other, shared


@once_a_cluster
def _holders(cluster: Cluster) -> dict[Identity, list[Release]]:
    holders: dict[Identity, list[Release]] = {}
    for release in cluster.releases():
        for key in manifest_of(release, cluster):
            holders.setdefault(key, []).append(release)
    return holders


def _even_over_each_other(
    shared: dict[Identity, Resource], one: Release, other: Release, cluster: Cluster
) -> dict[Identity, Resource]:
    """A chart may look before it renders an object that several releases need."""
    names = {key.name for key in shared}
    for second, first in ((one, other), (other, one)):
        guards = (conditions(second, each) for each in second.resources if each.name in names)
        looks = second.lookups or any(".APIVersions" in code for code in guards)
        if looks and (variant := second.variant(as_upgrade_of(first))):
            rendered = manifest_of(variant, cluster)
            shared = {key: each for key, each in shared.items() if key in rendered}
    return shared


def _doubt_about_pair(release: Release, other: Release, cluster: Cluster) -> str:
    """With no Kustomization to apply them, two overlays of one file or two environments may never meet."""
    ours, theirs = release.helm_release, other.helm_release
    assert ours and theirs
    if HelmRelease(theirs).is_suspended:
        return f"if {_title(other)} is installed, or once it is resumed"
    if _is_applied(release, cluster) or _is_applied(other, cluster):
        return ""
    environments = [_ENVIRONMENT.findall(each.origin.file) for each in (ours, theirs)]
    is_apart = ours.origin == theirs.origin or (all(environments) and environments[0] != environments[1])
    return "if they go to one cluster, which no file says" if is_apart else ""


def _is_applied(release: Release, cluster: Cluster) -> bool:
    return bool(release.helm_release and cluster.kustomization_of(release.helm_release))


def _waits_for(release: Release, other: Release) -> bool:
    if not (release.helm_release and (wanted := other.helm_release)):
        return False
    return any(
        (each.namespace, each.name) == (wanted.namespace, wanted.name) for each in dependencies_of(release.helm_release)
    )


def _title(release: Release) -> str:
    return str(HelmRelease(release.helm_release)) if release.helm_release else release.label


def _some(objects: dict[Identity, Resource]) -> str:
    first, *rest = objects.values()
    return f"{first} (and {len(rest)} more)" if rest else str(first)
