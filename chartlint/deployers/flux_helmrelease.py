"""Flux's helm-controller, as a HelmRelease configures it."""

from chartlint.deployers.features import flux_has, helm_has
from chartlint.deployers.flux_accounts import accounts_of
from chartlint.deployers.interface import (
    APPLYING,
    Account,
    Behavior,
    DeclaredDeployer,
    Deployer,
    Flags,
    Remediation,
    Retarget,
    Waiter,
    agreed,
    hook_events,
    possible_helms,
)
from chartlint.flux import versions
from chartlint.flux.controllers import feature_gate
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import HELM_GROUP, depends_on
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, has, list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource
from chartlint.model.semver import Version
from chartlint.model.unknown import is_unknown, unknowns_in

_REMEDIES = {"": Operation.ROLLBACK, "rollback": Operation.ROLLBACK, "uninstall": Operation.UNINSTALL}


class HelmReleaseDeployer(DeclaredDeployer):
    """What a HelmRelease means in both Flux 2 and Flux v1."""

    name = "Flux"
    kind = "HelmRelease"
    embeds_helm = True
    forces_conflicts = True

    def __init__(self, declaration: Resource) -> None:
        super().__init__(declaration)
        self._helm_release = helm_release = HelmRelease(declaration)
        self._spec = helm_release.spec
        self.chart_version = self._field("chart", "spec", "version")
        self.post_renderers = self._field("postRenderers")
        self.destination = helm_release.kube_config
        self.storage_namespace = helm_release.storage_namespace
        self.namespaces = (declaration.namespace,)
        if dig(self._spec, "install", "createNamespace") not in (None, False):
            self.namespaces += (helm_release.target_namespace,)
        self.targets = (helm_release.target_namespace,)
        self.is_suspended = helm_release.is_suspended
        self.timeout = max(helm_release.timeout(operation)[0] or 0 for operation in APPLYING)

    def retarget(self, old: Release, new: Release, cluster: Cluster) -> Retarget | None:
        if not old.helm_release:
            return None
        then, now, flux = HelmRelease(old.helm_release), self._helm_release, cluster.target.flux
        is_legacy = then.is_legacy or now.is_legacy
        uninstalls_first = not is_legacy and (not flux or flux_has("uninstalls-on-retarget", flux))

        def written(*names: str) -> KeyPath:
            differing = (name for name in names if then.spec.get(name) != now.spec.get(name))
            return next((("spec", name) for name in differing if name in now.spec), ("spec",))

        candidates = [
            ("target namespace", then.target_namespace, now.target_namespace, written("targetNamespace")),
            ("release name", then.release_name, now.release_name, written("releaseName", "targetNamespace")),
        ]
        if not is_legacy:
            storage = (then.storage_namespace, now.storage_namespace)
            candidates.append(("storage namespace", *storage, written("storageNamespace")))
        if uninstalls_first and text_at(now.spec, "upgrade", "chartNameChangeStrategy") != "InPlaceUpdate":
            path: KeyPath = ("spec", "chart", "spec", "chart") if "chart" in now.spec else ("spec", "chartRef")
            candidates.append(("chart name", _chart_name(old, then), _chart_name(new, now), path))
        for what, before, after, path in candidates:
            if before and after and before != after and not (is_unknown(before) or is_unknown(after)):
                return Retarget(what, before, after, path, uninstalls_first)
        return None

    def _field(self, *path: str) -> Field | None:
        return Field(self.declaration, ("spec", *path)) if has(self._spec, path) else None


class FluxHelmRelease(HelmReleaseDeployer):
    groups = (HELM_GROUP,)
    uses_kustomize = True  # to add its labels, even with no post-renderer
    skip_crds_advice = "set install.crds and upgrade.crds to Skip"
    skip_crds_at_install_advice = "set install.crds: Skip"
    upgrade_crds_advice = "set upgrade.crds: CreateReplace"
    post_render_advice = "patch the object in spec.postRenderers"
    reuse_setting = "upgrade.preserveValues"
    remediation: Remediation

    def __init__(self, declaration: Resource) -> None:
        super().__init__(declaration)
        self.is_forced = dig(self._spec, "upgrade", "force") is True
        self.remediation = Remediation(self._remedy(), retries=bool(self._helm_release.retries("upgrade")))

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        target = cluster.target
        known = target.helm or (versions.helm_inside(target.flux) if target.flux else None)
        return [self._behavior(helm, cluster) for helm in possible_helms(known)]

    def accounts(self, cluster: Cluster) -> list[Account]:
        return accounts_of(self.declaration, cluster)

    def skips_hooks(self, operation: Operation) -> bool:
        return operation is not Operation.TEST and dig(self._spec, operation, "disableHooks") is True

    def skips_validation(self, operation: Operation) -> bool:
        return bool(dig(self._spec, operation, "disableOpenAPIValidation"))

    def reuses_value(self, path: KeyPath) -> bool:
        """With preserveValues only what the HelmRelease sets can change. Dropped values and old defaults stay."""
        return dig(self._spec, "upgrade", "preserveValues") is True and not has(self._spec.get("values"), path)

    def depends_on(self, other: Deployer) -> bool:
        return other.declaration is not None and depends_on(self.declaration, other.declaration)

    def requires_test(self, hook: Resource) -> bool:
        settings, filters = map_at(self._spec, "test"), list_at(self._spec, "test", "filters")
        is_ignored = settings.get("ignoreFailures") or any(
            dig(self._spec, operation, "remediation", "ignoreTestFailures") for operation in APPLYING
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
        rolls_back = self.remediation.operation is Operation.ROLLBACK
        deploying = [*APPLYING, Operation.ROLLBACK] if rolls_back else list(APPLYING)
        operations = [*deploying, Operation.UNINSTALL]
        if dig(spec, "test", "enable") is True:
            operations.append(Operation.TEST)
        replaces_objects = self.is_forced and not server_side
        creates_namespace = dig(spec, "install", "createNamespace") is True and text_at(spec, "targetNamespace")
        namespace_field = Field(self.declaration, ("spec", "install", "createNamespace"))
        return Behavior(
            helm=helm,
            events=hook_events(operation for operation in operations if not self.skips_hooks(operation)),
            server_side=server_side,
            may_upgrade_server_side=is_helm_4 and not stays_client_side,
            waiter=Waiter.POLLER if is_helm_4 and wait_strategy == "poller" else Waiter.LEGACY,
            waits=next(filter(self._helm_release.waits, deploying), None),
            creates_crds={
                operation: agreed(self._creates_crds(operation, flux) for flux in fluxes) for operation in APPLYING
            },
            upgrades_crds=agreed(map(self._upgrades_crds, fluxes)),
            replaces_crds=any(dig(spec, operation, "crds") == "CreateReplace" for operation in APPLYING),
            takes_ownership={
                operation: agreed(self._takes_ownership(operation, flux) for flux in fluxes) for operation in APPLYING
            },
            replaces_objects=replaces_objects,
            patches_objects=not replaces_objects
            or text_at(spec, "driftDetection", "mode") in ("enabled", "warn")
            or (rolls_back and dig(spec, "rollback", "force") is not True),
            reads_history_first=True,
            post_renders_hooks=agreed(self._post_renders_hooks(flux, cluster) for flux in _with_patches(fluxes)),
            post_renders_together=text_at(spec, "postRenderStrategy") != "separate",
            takes_number_keys=agreed(flux_has("post-renders-number-keys", flux) for flux in fluxes),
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
        method = text_at(self._spec, "upgrade", "serverSideApply")
        return {"enabled": True, "disabled": False}.get(method, Answer.UNKNOWN)

    def _takes_ownership(self, operation: Operation, flux: Version) -> bool:
        return flux_has("takes-ownership", flux) and dig(self._spec, operation, "disableTakeOwnership") is not True

    def _post_renders_hooks(self, flux: Version, cluster: Cluster) -> bool:
        if strategy := text_at(self._spec, "postRenderStrategy"):
            return strategy != "nohooks"
        has_old_defaults = flux_has("post-render-strategy", flux) and feature_gate(
            self.kind, "UseHelm3Defaults", cluster
        )
        return flux_has("post-renders-hooks", flux) and not has_old_defaults

    def _remedy(self) -> Operation | None:
        settings = dig(self._spec, "upgrade", "remediation")
        only_retries = text_at(self._spec, "upgrade", "strategy", "name") == "RetryOnFailure"
        if only_retries or not (self._helm_release.retries("upgrade") or dig(settings, "remediateLastFailure") is True):
            return None
        return _REMEDIES.get(text_at(settings, "strategy"))


def _with_patches(fluxes: list[Version]) -> list[Version]:
    """A version such as 2.8 may mean its last patch too."""
    return [*fluxes, *(Version(flux.major, flux.minor, 99) for flux in fluxes if not flux.patch)]


def _chart_name(release: Release, spec: HelmRelease) -> str:
    """The spec has the chart's name only for a Helm repository. For other sources it has a path."""
    listed = text_at(spec.spec, "chart", "spec", "chart") if spec.source.kind == "HelmRepository" else ""
    return text_at(release.metadata, "name") or listed.rpartition("/")[2]
