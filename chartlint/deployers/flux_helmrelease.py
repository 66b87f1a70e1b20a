"""Flux's helm-controller, as a HelmRelease configures it."""

from chartlint.deployers.features import flux_has, helm_has
from chartlint.deployers.interface import Behavior, Deployer, Flags, Waiter, agreed, hook_events, possible_helms
from chartlint.flux import versions
from chartlint.flux.controllers import feature_gate
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Operation
from chartlint.model.resource import Resource
from chartlint.model.semver import Version
from chartlint.model.unknown import is_unknown, unknowns_in

_APPLYING = (Operation.INSTALL, Operation.UPGRADE)


class FluxHelmRelease(Deployer):
    skip_crds_advice = "set install.crds and upgrade.crds to Skip"
    uses_kustomize = True  # to add its labels, even with no post-renderer

    def __init__(self, helm_release: HelmRelease) -> None:
        self._helm_release, self._spec = helm_release, helm_release.spec
        self.is_forced = dig(self._spec, "upgrade", "force") is True
        self.remediation = self._remediation()

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        target = cluster.target
        known = target.helm or (versions.helm_inside(target.flux) if target.flux else None)
        return [self._behavior(helm, cluster) for helm in possible_helms(known)]

    def skips_hooks(self, operation: Operation) -> bool:
        return operation is not Operation.TEST and dig(self._spec, operation, "disableHooks") is True

    def requires_test(self, hook: Resource) -> bool:
        settings, filters = map_at(self._spec, "test"), list_at(self._spec, "test", "filters")
        is_ignored = settings.get("ignoreFailures") or any(
            dig(self._spec, operation, "remediation", "ignoreTestFailures") for operation in _APPLYING
        )
        if settings.get("enable") is not True or is_ignored or unknowns_in(settings.get("filters")):
            return False
        excluded = [text_at(entry, "name") for entry in filters if dig(entry, "exclude")]
        included = [text_at(entry, "name") for entry in filters if not dig(entry, "exclude")]
        return hook.name not in excluded and (not included or hook.name in included)

    def _behavior(self, helm: Version, cluster: Cluster) -> Behavior:
        spec, fluxes = self._spec, self._possible_fluxes(cluster)
        is_helm_4 = helm_has("server-side-apply", helm)
        has_new_defaults = is_helm_4 and feature_gate("HelmRelease", "UseHelm3Defaults", cluster) is not True
        chosen = dig(spec, "install", "serverSideApply")
        server_side = is_helm_4 and (chosen if isinstance(chosen, bool) else has_new_defaults)
        upgrade_method = text_at(spec, "upgrade", "serverSideApply")
        stays_client_side = upgrade_method == "disabled" or (upgrade_method != "enabled" and chosen is False)
        wait_strategy = text_at(spec, "waitStrategy", "name") or ("poller" if has_new_defaults else "legacy")
        rolls_back = self.remediation == "rollback"
        deploying = [*_APPLYING, Operation.ROLLBACK] if rolls_back else list(_APPLYING)
        operations = [*deploying, Operation.UNINSTALL]
        if dig(spec, "test", "enable") is True:
            operations.append(Operation.TEST)
        replaces_objects = self.is_forced and not server_side
        creates_namespace = dig(spec, "install", "createNamespace") is True and text_at(spec, "targetNamespace")
        namespace_field = Field(self._helm_release.resource, ("spec", "install", "createNamespace"))
        return Behavior(
            helm=helm,
            storage_namespace=self._helm_release.storage_namespace,
            events=hook_events(operation for operation in operations if not self.skips_hooks(operation)),
            server_side=server_side,
            may_upgrade_server_side=is_helm_4 and not stays_client_side,
            waiter=Waiter.POLLER if is_helm_4 and wait_strategy == "poller" else Waiter.LEGACY,
            waits=next(filter(self._helm_release.waits, deploying), None),
            creates_crds={
                operation: agreed(self._creates_crds(operation, flux) for flux in fluxes) for operation in _APPLYING
            },
            upgrades_crds=agreed(map(self._upgrades_crds, fluxes)),
            replaces_crds=any(dig(spec, operation, "crds") == "CreateReplace" for operation in _APPLYING),
            takes_ownership={
                operation: agreed(self._takes_ownership(operation, flux) for flux in fluxes) for operation in _APPLYING
            },
            replaces_objects=replaces_objects,
            patches_objects=not replaces_objects
            or text_at(spec, "driftDetection", "mode") in ("enabled", "warn")
            or (rolls_back and dig(spec, "rollback", "force") is not True),
            reads_history_first=True,
            creates_namespace=namespace_field if creates_namespace else None,
        )

    def _possible_fluxes(self, cluster: Cluster) -> list[Version]:
        """The target's Flux, or else each one that serves the HelmRelease's apiVersion."""
        if (flux := cluster.target.flux) and flux.major == 2:
            return [flux]
        api = versions.find(self._helm_release.resource.api_version, "HelmRelease")
        return [Version(2, minor) for minor in range(versions.newest_minor() + 1) if not api or api.is_served(minor)]

    def _creates_crds(self, operation: Operation, flux: Version) -> Answer | bool:
        if policy := dig(self._spec, operation, "crds"):
            return Answer.UNKNOWN if is_unknown(policy) else policy != "Skip"
        if operation is Operation.UPGRADE:
            return flux_has("creates-crds-on-upgrade", flux)  # although Flux's documentation says Skip
        return not (dig(self._spec, "install", "skipCRDs") is True and flux_has("reads-skip-crds", flux))

    def _upgrades_crds(self, flux: Version) -> Answer | bool:
        """With server-side apply, `Create` updates too. By default the release's history chooses the method."""
        creates = self._creates_crds(Operation.UPGRADE, flux)
        if creates is not True or dig(self._spec, "upgrade", "crds") == "CreateReplace":
            return creates
        if not flux_has("server-side-apply", flux):
            return False
        return {"enabled": True, "disabled": False}.get(
            text_at(self._spec, "upgrade", "serverSideApply"), Answer.UNKNOWN
        )

    def _takes_ownership(self, operation: Operation, flux: Version) -> bool:
        return flux_has("takes-ownership", flux) and dig(self._spec, operation, "disableTakeOwnership") is not True

    def _remediation(self) -> str:
        settings = dig(self._spec, "upgrade", "remediation")
        only_retries = text_at(self._spec, "upgrade", "strategy", "name") == "RetryOnFailure"
        if only_retries or not (self._helm_release.retries("upgrade") or dig(settings, "remediateLastFailure") is True):
            return ""
        return text_at(settings, "strategy") or "rollback"
