"""What the helm command, or Flux, does with a chart's `crds/` folder."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from chartlint.flux import versions
from chartlint.flux.references import is_helm_release, is_legacy_release
from chartlint.model.cluster import Answer
from chartlint.model.data import dig, map_at, text_at
from chartlint.model.release import Release
from chartlint.model.target import Target
from chartlint.model.unknown import is_unknown

# Minors of Flux.
_CREATES_ON_UPGRADE = 2  # its documentation still says Skip
_TAKES_OWNERSHIP = 4
_APPLIES_SERVER_SIDE = 8


class Action(StrEnum):
    INSTALL = "install"
    UPGRADE = "upgrade"


def is_by_flux(release: Release) -> bool:
    """Flux v1 does as the helm command does."""
    return bool(release.helm_release and is_helm_release(release.helm_release))


def is_plain(release: Release) -> bool:
    return not (release.name or release.rendered or release.helm_release)


def skips_crds_directory(release: Release, action: Action, target: Target) -> bool:
    return _applies_new_crds(release, action, target) is Answer.NO


def creates_on_upgrade(release: Release, target: Target) -> Answer:
    return _applies_new_crds(release, Action.UPGRADE, target)


def replaces_on_upgrade(release: Release, target: Target) -> Answer:
    """`Create` replaces too where the release uses server-side apply, and by default its history decides that."""
    creates, upgrade = creates_on_upgrade(release, target), _settings(release, Action.UPGRADE)
    if creates is Answer.NO or upgrade.get("crds") == "CreateReplace":
        return creates
    if is_unknown(upgrade.get("crds")):
        return Answer.UNKNOWN
    chosen = {"enabled": Answer.YES, "disabled": Answer.NO}.get(text_at(upgrade, "serverSideApply"), Answer.UNKNOWN)
    return _agreed(chosen if minor >= _APPLIES_SERVER_SIDE else Answer.NO for minor in _flux_minors(release, target))


def takes_ownership(release: Release, target: Target) -> Answer:
    """At an install, of an object that is already there."""
    if not is_by_flux(release) or _settings(release, Action.INSTALL).get("disableTakeOwnership") is True:
        return Answer.NO
    return _since(_TAKES_OWNERSHIP, release, target)


def _applies_new_crds(release: Release, action: Action, target: Target) -> Answer:
    settings, resource = _settings(release, action), release.helm_release
    if not is_by_flux(release):
        skips = resource and is_legacy_release(resource) and dig(resource.body, "spec", "skipCRDs") is True
        return Answer.NO if action is Action.UPGRADE or skips else Answer.YES
    if policy := settings.get("crds"):
        return Answer.UNKNOWN if is_unknown(policy) else Answer.NO if policy == "Skip" else Answer.YES
    # The deprecated `install.skipCRDs` changes nothing from 2.2 on.
    if action is Action.INSTALL and settings.get("skipCRDs") is not True:
        return Answer.YES
    return _since(_CREATES_ON_UPGRADE, release, target)


def _settings(release: Release, action: Action) -> dict[str, Any]:
    return map_at(release.helm_release.body, "spec", action) if release.helm_release else {}


def _since(first: int, release: Release, target: Target) -> Answer:
    return _agreed(Answer.YES if minor >= first else Answer.NO for minor in _flux_minors(release, target))


def _flux_minors(release: Release, target: Target) -> list[int]:
    """The target's, else all that serve the HelmRelease's own apiVersion."""
    if target.flux and target.flux.major == 2:
        return [target.flux.minor]
    api = versions.find(release.helm_release.api_version, "HelmRelease") if release.helm_release else None
    return [minor for minor in range(versions.newest_minor() + 1) if not api or api.is_served(minor)]


def _agreed(answers: Iterable[Answer]) -> Answer:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else Answer.UNKNOWN
