"""How Helm goes about a release, as far as that changes what it asks of the API server."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from chartlint.analysis.applying import installs_server_side, keeps_helm_3_defaults
from chartlint.analysis.resource_policy import remediation
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.versions import helm_inside
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.semver import Version

# What an unknown Helm may be.
_EITHER = (Version(3, 19), Version(4, 2))
_ACTIONS = {"install": "install", "upgrade": "upgrade", "rollback": "rollback", "uninstall": "delete"}


class Waiter(Enum):
    LEGACY = auto()  # Helm 3's
    WATCHER = auto()  # Helm 4's
    POLLER = auto()  # Flux's own, from 2.8


@dataclass(frozen=True)
class Flags:
    """Of a command-line install."""

    wait: bool = False
    test: bool = False


@dataclass(frozen=True)
class Procedure:
    helm: Version
    storage_namespace: str
    server_side: bool
    waiter: Waiter
    waits: str  # the step that first waits, if one does
    events: frozenset[str]  # whose hooks run
    crds: str = "install"  # the step that first sends `crds/`, if one does
    is_flux: bool = False
    replaces_crds: bool = False
    replaces: bool = False  # an upgrade sends whole objects
    patches: bool = True
    creates_namespace: Field | None = None  # the field that asks for it


def procedures_of(release: Release, cluster: Cluster, flags: Flags) -> list[Procedure]:
    """One, or if nothing tells which Helm deploys, one for each major version."""
    target = cluster.target
    known = target.helm or (helm_inside(target.flux) if target.flux and release.helm_release else None)
    helms = [known] if known else _EITHER
    if release.helm_release:
        return [_of_flux(HelmRelease(release.helm_release), helm, cluster) for helm in helms]
    events = _events(list(_ACTIONS), flags.test)
    waits = "install" if flags.wait else ""
    return [Procedure(helm, release.namespace, helm.major > 3, _waiter_of(helm), waits, events) for helm in helms]


def _waiter_of(helm: Version) -> Waiter:
    return Waiter.WATCHER if helm.major > 3 else Waiter.LEGACY


def _of_flux(flux: HelmRelease, helm: Version, cluster: Cluster) -> Procedure:
    spec = flux.spec
    is_modern = helm.major > 3 and not keeps_helm_3_defaults(cluster)
    server_side = helm.major > 3 and installs_server_side(flux.resource, cluster)
    strategy = text_at(spec, "waitStrategy", "name") or ("poller" if is_modern else "legacy")
    rolls_back = remediation(flux) == "rollback"
    actions = [action for action in _ACTIONS if action != "rollback" or rolls_back]
    crds = _crd_policies(spec, cluster.target.flux)
    replaces = not server_side and dig(spec, "upgrade", "force") is True
    creates_namespace = dig(spec, "install", "createNamespace") is True and text_at(spec, "targetNamespace")
    return Procedure(
        helm=helm,
        storage_namespace=flux.storage_namespace,
        server_side=server_side,
        waiter=Waiter.POLLER if helm.major > 3 and strategy == "poller" else Waiter.LEGACY,
        waits=next((action for action in actions if action != "uninstall" and flux.waits(action)), ""),
        events=_events(
            [action for action in actions if dig(spec, action, "disableHooks") is not True],
            dig(spec, "test", "enable") is True,
        ),
        crds=next((step for step, policy in crds.items() if policy != "Skip"), ""),
        is_flux=True,
        replaces_crds="CreateReplace" in crds.values(),
        replaces=replaces,
        patches=not replaces
        or text_at(spec, "driftDetection", "mode") in ("enabled", "warn")
        or (rolls_back and dig(spec, "rollback", "force") is not True),
        creates_namespace=Field(flux.resource, ("spec", "install", "createNamespace")) if creates_namespace else None,
    )


def _events(actions: list[str], test: bool) -> frozenset[str]:
    return frozenset([f"{when}-{_ACTIONS[action]}" for action in actions for when in ("pre", "post")] + ["test"] * test)


def _crd_policies(spec: dict[str, Any], flux: Version | None) -> dict[str, str]:
    at_install = "Skip" if dig(spec, "install", "skipCRDs") is True else "Create"
    # From 2.2 the controller's default is Create at an upgrade too, whatever its documentation says.
    at_upgrade = "Skip" if flux and flux < Version(2, 2) else "Create"
    return {
        "install": text_at(spec, "install", "crds") or at_install,
        "upgrade": text_at(spec, "upgrade", "crds") or at_upgrade,
    }
