"""What an audit checks: stored releases, Flux objects, and objects left by uninstalled releases."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import COMMAND_NAMES, LEGACY_GROUPS
from chartlint.flux.versions import is_flux_group
from chartlint.helm.record import SECRET_TYPE, Parsed, Record, RecordError, label_of, read_record
from chartlint.live.api import ApiError, Body
from chartlint.live.cluster import CRD
from chartlint.live.informer import live_resource
from chartlint.live.inventory import CRD_VERSION, Inventory
from chartlint.live.listing import ListedKind, Lister
from chartlint.live.records import revision_of, values_from_secrets
from chartlint.live.session import Session
from chartlint.model.data import text_at
from chartlint.model.release import Release, ReleaseStatus, Requirement
from chartlint.model.resource import Resource, group_of, title_of
from chartlint.model.rule import Mode, ObjectRule, Rule, Trait
from chartlint.model.unchecked import Unchecked, UncheckedKind

_SECRETS, _CONFIG_MAPS = ListedKind("v1", "Secret", "secrets"), ListedKind("v1", "ConfigMap", "configmaps")
_LIVE = frozenset({Requirement.LIVE})

Key = tuple[str, str]  # a namespace and a release's name


@dataclass(frozen=True)
class AuditItem:
    label: str
    release: Release
    session: Session
    selects: Callable[[Rule], bool]  # the rules that apply
    is_release: bool = False  # whether the report counts it as a release


class AuditItems:
    """Records are large, so they are listed as metadata and read one release at a time."""

    def __init__(self, lister: Lister, inventory: Inventory) -> None:
        self._lister, self._inventory = lister, inventory
        self._kinds = lister.kinds()
        records, forbidden = lister.objects(_SECRETS, labelSelector="owner=helm", fieldSelector=f"type={SECRET_TYPE}")
        lister.report_forbidden(forbidden, "secrets")
        self._has_all_records = not (forbidden or lister.chosen_namespaces)
        self._histories: dict[Key, list[Body]] = defaultdict(list)
        for record in sorted(records, key=revision_of):
            self._histories[_key_of(record)].append(record)
        self._kept: dict[Key, list[Resource]] = defaultdict(list)
        self._installed: set[Key] = set()  # releases that still have objects which an uninstall would delete
        for resource in lister.objects_of_helm(self._kinds):
            namespace = text_at(resource.annotations, "meta.helm.sh/release-namespace")
            name = text_at(resource.annotations, "meta.helm.sh/release-name")
            if RESOURCE_POLICY in resource.annotations:
                self._kept[namespace, name].append(resource)
            else:
                self._installed.add((namespace, name))
        self._owners: dict[Key, Resource] = {}  # the HelmReleases of the stored releases
        self._unread_names: set[str] = set()  # releases whose records could not be read

    def __iter__(self) -> Iterator[AuditItem]:
        """The order matters: a stored release needs its HelmRelease, and a kept object is left only if none has it."""
        yield from map(self._flux_object, self._flux_resources())
        yield from map(self._stored_release, sorted(self._histories))
        yield from self._leftovers()
        yield self._flux_crds()

    def _flux_resources(self) -> Iterator[Resource]:
        for kind in self._kinds:
            if is_flux_group(group := group_of(kind.api_version)) or group in LEGACY_GROUPS:
                found, forbidden = self._lister.objects(replace(kind, metadata_only=kind.kind not in COMMAND_NAMES))
                self._lister.report_forbidden(forbidden, "all of Flux's kinds")
                yield from map(live_resource, found)

    def _flux_object(self, resource: Resource) -> AuditItem:
        label, session = title_of(resource), Session(self._inventory)
        release = Release(label, resources=(resource,), available=_LIVE)
        if resource.kind != "HelmRelease":
            return AuditItem(label, release, session, _reads_only_version_or_status)
        spec = HelmRelease(resource)
        release = replace(release, name=spec.release_name, namespace=spec.target_namespace, declaration=resource)
        key = (spec.storage_namespace, spec.release_name)
        if key in self._histories and not spec.kube_config:
            self._owners[key] = resource  # the rules about whole releases run on its stored revision
            return AuditItem(label, release, session, lambda rule: _audits(rule) and isinstance(rule, ObjectRule))
        reason = "it goes to another cluster" if spec.kube_config else "no stored revision of it was found"
        kind = UncheckedKind.EXTERNAL if spec.kube_config else UncheckedKind.NOT_DEPLOYED
        self._lister.unchecked.append(Unchecked(label, f"its objects are unknown: {reason}", kind=kind))
        return AuditItem(label, release, session, _audits, is_release=True)

    def _stored_release(self, key: Key) -> AuditItem:
        label, session = "/".join(key), Session(self._inventory)
        is_release = label_of(self._histories[key][-1], "status") != "uninstalled"
        try:
            release = self._read_release(self._histories[key], self._owners.get(key), session)
        except RecordError as error:
            self._unread_names.add(key[1])
            self._lister.unchecked.append(Unchecked(label, f"its record cannot be read: {error}"))
            return AuditItem(label, Release(label), session, lambda _: False, is_release)
        return AuditItem(label, release, session, _audits if is_release else _finds_orphans, is_release)

    def _read_release(self, history: list[Body], owner: Resource | None, session: Session) -> Release:
        """The revision that an upgrade starts from. If the last revision failed, that is an earlier one."""
        latest, number = history[-1], revision_of(history[-1])
        deployed = next((record for record in reversed(history) if label_of(record, "status") == "deployed"), latest)
        previous = next((record for record in history if revision_of(record) == number - 1), latest)
        last, current, before = (_read(record, session) for record in (latest, deployed, previous))
        session.secrets.update(*(values_from_secrets(record, owner) for record in (last, current, before)))
        parsed: Parsed = {}
        release = current.release(parsed)
        live_status = ReleaseStatus(
            revision=number,
            status=last.status,
            seconds=(datetime.now(UTC) - last.started).total_seconds() if last.started else 0,
            last=last.release(parsed),
            before_last=before.release(parsed) if before.revision != number else None,
            kept=tuple(self._kept.pop((release.namespace, release.name), ())),
            find=lambda resource: session.find_in(release, resource).resource,
        )
        if last.status == "uninstalled":
            return Release(release.label, available=_LIVE, live_status=live_status)
        return replace(release, declaration=owner, available=_LIVE | {Requirement.CHART}, live_status=live_status)

    def _leftovers(self) -> Iterator[AuditItem]:
        """Kept objects that have no release. That is certain only if the records of all namespaces were listed."""
        unchecked, chosen = self._lister.unchecked, self._lister.chosen_namespaces
        config_maps, _ = self._lister.objects(_CONFIG_MAPS, labelSelector="owner=helm")
        for namespace, name in sorted(set(map(_key_of, config_maps))):
            self._unread_names.add(name)
            label = f"{namespace}/{name}"
            unchecked.append(Unchecked(label, "it is stored in ConfigMaps", kind=UncheckedKind.UNSUPPORTED))
        for namespace, name in sorted(self._kept):
            if not name or name in self._unread_names or (chosen and namespace not in chosen):
                continue
            label = f"{namespace}/{name}"
            if not self._has_all_records:
                reason = "its kept objects are orphans unless it is stored in a namespace that was not read"
                unchecked.append(Unchecked(label, reason))
            elif (namespace, name) in self._installed:
                reason = "its objects are in the cluster, but no record is: Helm may store it in SQL"
                unchecked.append(Unchecked(label, reason, kind=UncheckedKind.UNSUPPORTED))
            else:
                live_status = ReleaseStatus(kept=tuple(self._kept[namespace, name]))
                release = Release(label, available=_LIVE, live_status=live_status)
                yield AuditItem(label, release, Session(self._inventory), _finds_orphans)

    def _flux_crds(self) -> AuditItem:
        session = Session(self._inventory)
        kinds = (kind for kind in self._kinds if is_flux_group(group_of(kind.api_version)))
        names = (f"{kind.plural}.{group_of(kind.api_version)}" for kind in kinds)
        crds = filter(None, (session.find(CRD_VERSION, CRD, "", name).resource for name in names))
        release = Release("Flux's CRDs", resources=tuple(crds), available=_LIVE)
        return AuditItem(release.label, release, session, lambda rule: Trait.STORED_VERSION in rule.traits)


def _audits(rule: Rule) -> bool:
    return Mode.CLUSTER in rule.modes


def _finds_orphans(rule: Rule) -> bool:
    return Trait.ORPHAN in rule.traits


def _reads_only_version_or_status(rule: Rule) -> bool:
    return isinstance(rule, ObjectRule) and bool(rule.traits & (Trait.UNSERVED_API | Trait.STATUS))


def _key_of(record: Body) -> Key:
    return text_at(record, "metadata", "namespace"), label_of(record, "name")


def _read(listed: Body, session: Session) -> Record:
    secret = session.get("v1", "secrets", _key_of(listed)[0], text_at(listed, "metadata", "name"))
    if isinstance(secret, ApiError):
        raise RecordError("you may not get Secrets there" if secret.status == 403 else str(secret))
    return read_record(secret)
